//! Prints the text of a document as a model would get it: `cargo run -p cairn-convert --example to_text FILE`.

use std::error::Error;
use std::process::ExitCode;

use cairn_convert::Converter;

async fn to_text() -> Result<String, Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: to_text FILE")?;
    let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
    Ok(Converter::new().convert(&path, &bytes).await?.into_labelled_text())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match to_text().await {
        Ok(text) => {
            print!("{text}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
