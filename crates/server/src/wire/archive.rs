//! A zip archive, sent as it is made.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::stream;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use super::download::CHUNK;

/// Well short of the 4 GiB that an ordinary entry holds, because compression can make a file grow.
const LARGE_FILE: u64 = 1 << 31;

/// How long a client may read nothing and still keep the thread that writes its archive.
const PATIENCE: Duration = Duration::from_mins(2);

/// A file, and its name in the archive.
type Member = (String, File);

/// Files are opened one at a time, and no faster than the client reads. A failure breaks the transfer off, so that
/// a partial archive is never taken for a whole one.
pub(crate) fn stream(members: impl Iterator<Item = io::Result<Member>> + Send + 'static) -> Body {
    let (sender, mut chunks) = mpsc::channel(2);
    let writer = tokio::task::spawn_blocking(move || write(members, Client(sender)));
    let content = stream::poll_fn(move |context| chunks.poll_recv(context).map(|chunk| chunk.map(Ok)));
    let verdict = stream::once(async move { writer.await?.map(|()| Bytes::new()) });
    Body::from_stream(stream::StreamExt::chain(content, verdict))
}

fn write(members: impl Iterator<Item = io::Result<Member>>, client: Client) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(BufWriter::with_capacity(CHUNK, client));
    for member in members {
        let (name, mut file) = member?;
        let metadata = file.metadata()?;
        let options = SimpleFileOptions::default()
            .last_modified_time(modified(&metadata).unwrap_or_default())
            .large_file(metadata.len() >= LARGE_FILE);
        archive.start_file(name, options)?;
        io::copy(&mut file, &mut archive)?;
    }
    archive.finish()?.flush()
}

/// Zip keeps local time, from 1980 on.
fn modified(metadata: &Metadata) -> Option<DateTime> {
    let at = jiff::ZonedDateTime::try_from(metadata.modified().ok()?).ok()?;
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i8::unsigned_abs);
    DateTime::from_date_and_time(at.year().unsigned_abs(), month, day, hour, minute, second).ok()
}

struct Client(mpsc::Sender<Bytes>);

impl Write for Client {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sending = self.0.send_timeout(Bytes::copy_from_slice(bytes), PATIENCE);
        Handle::current().block_on(sending).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
