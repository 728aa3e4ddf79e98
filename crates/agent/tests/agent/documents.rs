use cairn_engine::{Activity, StepError};
use cairn_language::Fit;
use cairn_testkit::Raw;
use image::RgbImage;
use serde_json::json;

use crate::support::Fixture;

fn with_photo() -> Fixture {
    let fixture = Fixture::new();
    RgbImage::new(8, 8).save(fixture.root.join("photo.png")).unwrap();
    fixture
}

fn no_vision() -> [Raw; 1] {
    [Raw::error(500, "image input is not supported")]
}

#[tokio::test]
async fn a_document_is_read_as_text_and_a_locked_one_is_explained() {
    let fixture = Fixture::new();
    fixture.sample("report.pdf");
    fixture.sample("locked.docx");
    assert!(fixture.tool("read_file", json!({"path": "report.pdf"})).await.starts_with("[page 1]"));
    assert!(fixture.tool("read_file", json!({"path": "locked.docx"})).await.contains("encrypted"));
}

#[tokio::test]
async fn an_image_reaches_the_model_by_any_route() {
    let fixture = with_photo();
    let shown = || fixture.last_call().images().iter().filter(|url| url.starts_with("data:image/png;base64,")).count();
    fixture.attach(&["photo.png"], Fit::Never).await.unwrap();
    assert_eq!(shown(), 1);
    for tool in ["read_image", "read_file"] {
        fixture.tool(tool, json!({"path": "photo.png"})).await;
        assert_eq!(shown(), 1);
    }
    fixture.write("notes.png", "only text");
    assert!(fixture.tool("read_image", json!({"path": "notes.png"})).await.starts_with("Error: "));
}

#[tokio::test]
async fn a_model_without_vision_says_so() {
    let fixture = with_photo();
    fixture.model.on("ASK", no_vision());
    assert!(fixture.attach(&["photo.png"], Fit::Never).await.unwrap_err().to_string().contains("cannot see images"));
}

#[tokio::test]
async fn scanned_pages_are_read_by_the_model_outside_the_transcript() {
    let fixture = Fixture::new();
    fixture.sample("scan.pdf");
    fixture.model.on("Transcribe", ["Delivery note 77"]);
    assert!(fixture.tool("read_file", json!({"path": "scan.pdf"})).await.contains("Delivery note 77"));
    let spoken = |activity: &Activity| matches!(activity, Activity::Text { text } if text.contains("Delivery"));
    assert!(!fixture.activities.lock().iter().any(spoken));
}

#[tokio::test]
async fn without_vision_the_text_pages_are_still_read() {
    let fixture = Fixture::new();
    fixture.sample("scan.pdf");
    fixture.sample("part-scanned.pdf");
    fixture.model.on("Transcribe", no_vision());
    assert!(fixture.tool("read_file", json!({"path": "part-scanned.pdf"})).await.starts_with("[page 1]"));

    fixture.model.on("Transcribe", [Raw::error(401, "wrong key")]);
    assert!(matches!(fixture.try_tool("read_file", json!({"path": "scan.pdf"})).await, Err(StepError::Fatal(_))));
}
