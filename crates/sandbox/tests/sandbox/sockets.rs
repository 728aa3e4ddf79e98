//! What a command may connect to. Every listener here is the test's own.

use std::io::{ErrorKind, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use cairn_engine::CommandRequest;
use cairn_language::Command;
use cairn_sandbox::{Credential, LocalSandbox};

use crate::bench::{authored, in_each_mode, python};

fn socket_program(body: &str) -> Command {
    Command::Shell(python(&format!("import os\nfrom socket import *\n{body}")))
}

#[test]
fn the_network_is_closed_unless_the_step_asks_for_it() {
    in_each_mode(|bench| {
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (tcp_port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
        for body in [
            format!("socket().connect(('127.0.0.1', {tcp_port}))"),
            format!("socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
        ] {
            let command = socket_program(&body);
            for network in [false, true, false] {
                let output = bench.request(CommandRequest { network, ..authored(&command) }).unwrap();
                assert_eq!(output.exit_code == 0, network, "{output:?}");
            }
        }
    });
}

#[test]
fn the_hosts_unix_sockets_are_closed_even_with_the_network() {
    in_each_mode(|bench| {
        let name = bench.path("../abstract").display().to_string();
        let listeners = [
            UnixListener::bind(bench.path("../outside")).unwrap(),
            UnixListener::bind(bench.path("inside")).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
        ];
        let _datagrams = UnixDatagram::bind(bench.path("datagrams")).unwrap();
        for body in [
            "socket(AF_UNIX).connect('../outside')",
            "socket(AF_UNIX).connect('inside')",
            "way = os.environ['TMPDIR'] + '/way'; os.symlink(os.path.abspath('inside'), way); socket(AF_UNIX).connect(way)",
            &format!("socket(AF_UNIX).connect('\\0{name}')"),
            "socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', 'datagrams')",
        ] {
            let command = socket_program(body);
            for network in [false, true] {
                let output = bench.request(CommandRequest { network, ..authored(&command) }).unwrap();
                assert!(output.stderr.contains("[Errno"), "{body}: {output:?}");
            }
        }
        for listener in listeners {
            listener.set_nonblocking(true).unwrap();
            assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        }
    });
}

#[test]
fn a_commands_own_processes_can_talk_through_its_temporary_folder() {
    let body = "
path = os.environ['TMPDIR'] + '/own'
server, client = create_server(path, family=AF_UNIX), socket(AF_UNIX)
client.connect(path); client.send(b'hi'); print(server.accept()[0].recv(2))";
    in_each_mode(|bench| assert_eq!(bench.request(authored(&socket_program(body))).unwrap().stdout, "b'hi'\n"));
}

#[test]
fn only_the_authors_commands_get_the_credential_and_its_socket() {
    in_each_mode(|bench| {
        let path = bench.path("../run.socket");
        let listener = UnixListener::bind(&path).unwrap();
        let variables = vec![("CAIRN_RUN_TOKEN".into(), "token".into())];
        let credential = Credential { variables, socket: Some(path.clone()) };
        let server = std::thread::spawn(move || listener.accept().unwrap().0.write_all(b"hello").unwrap());
        let command = socket_program(&format!(
            "print(os.getenv('CAIRN_RUN_TOKEN'), os.getenv('CAIRN_SOCKET') == {path:?})\n\
             client = socket(AF_UNIX); client.connect({path:?}); print(client.recv(5))"
        ));
        let (sandbox, context) = (LocalSandbox::new(bench.settings.clone()), bench.context(|_| {}));
        let run = |request| bench.runtime.block_on(sandbox.run_with(request, &context, credential.clone())).unwrap();
        let by_model = run(CommandRequest { authored: false, ..authored(&command) });
        assert_eq!((by_model.exit_code, by_model.stdout.as_str()), (1, "None False\n"));
        assert_eq!(run(authored(&command)).stdout, "token True\nb'hello'\n");
        server.join().unwrap();
    });
}
