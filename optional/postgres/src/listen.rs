//! Hearing of what other processes commit.

use std::time::Duration;

use postgres::fallible_iterator::FallibleIterator;

use crate::{Postgres, describe};

/// How often a quiet or broken connection is looked at.
const PERIOD: Duration = Duration::from_secs(1);

impl Postgres {
    /// On a thread of its own, gives `hear` the payload of each notification on `channel`, for as long as `is_wanted`.
    /// Those sent while the connection is broken are missed.
    pub fn listen(
        &self,
        channel: &'static str,
        hear: impl Fn(&str) + Send + 'static,
        is_wanted: impl Fn() -> bool + Send + 'static,
    ) {
        let server = self.clone();
        std::thread::spawn(move || {
            let listen = || {
                let mut client = server.client()?;
                client.batch_execute(&format!("LISTEN {channel}"))?;
                while is_wanted() && !client.is_closed() {
                    if let Some(notification) = client.notifications().timeout_iter(PERIOD).next()? {
                        hear(notification.payload());
                    }
                }
                Ok(())
            };
            while is_wanted() {
                if let Err(error) = listen() {
                    tracing::warn!(cause = describe(&error), "cannot listen to the database");
                    std::thread::sleep(PERIOD);
                }
            }
        });
    }
}
