//! Long computations beside the async runtime.

use tokio::sync::oneshot;

use crate::error::LoadError;

/// Runs `work` on a thread of its own. Its argument tells it whether the result is still wanted.
///
/// A runtime waits for its blocking tasks as it shuts down, so with `spawn_blocking` a Ctrl-C
/// would have to wait for a whole model to be prepared.
pub async fn run<T: Send + 'static>(
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        let result = work(&|| !sender.is_closed());
        sender.send(result).ok();
    });
    receiver.await.unwrap_or(Err(LoadError::Crashed))
}
