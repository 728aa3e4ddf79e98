//! Just enough HTTP/1.1 to answer well, and to answer badly on purpose.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::answer::Delivery;
use crate::{Call, Raw};

/// Answers the requests of one connection until either side closes it.
pub(crate) fn serve(stream: &TcpStream, answer: impl Fn(Call) -> Raw) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut reader, mut writer) = (BufReader::new(stream), stream);
    while let Some(call) = read_call(&mut reader)? {
        let raw = answer(call);
        writer.write_all(&encode(&raw))?;
        if matches!(raw.delivery, Delivery::Broken) {
            break;
        }
    }
    Ok(())
}

fn read_call(reader: &mut impl BufRead) -> io::Result<Option<Call>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut slots);
    request.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<_, _> = (request.headers.iter())
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    Ok(Some(Call {
        path: request.path.unwrap_or_default().to_owned(),
        headers,
        body: if body.is_empty() { Value::Null } else { serde_json::from_slice(&body)? },
        marker: String::new(),
        turn_start: 0,
    }))
}

fn encode(raw: &Raw) -> Vec<u8> {
    let mut bytes = format!("HTTP/1.1 {} Scripted\r\n", raw.status).into_bytes();
    for (name, value) in &raw.headers {
        bytes.extend(format!("{name}: {value}\r\n").bytes());
    }
    let sized = |length| format!("Content-Length: {length}\r\n\r\n{}", raw.body).into_bytes();
    match raw.delivery {
        Delivery::Whole => bytes.extend(sized(raw.body.len())),
        Delivery::Broken | Delivery::Unfinished => bytes.extend(sized(raw.body.len() + 1)),
        Delivery::ByteByByte => {
            bytes.extend(b"Transfer-Encoding: chunked\r\n\r\n");
            bytes.extend(raw.body.bytes().flat_map(|byte| [b'1', b'\r', b'\n', byte, b'\r', b'\n']));
            bytes.extend(b"0\r\n\r\n");
        }
    }
    bytes
}
