use cairn_model::{Models, Request, Silent};
use cairn_testkit::{Answer, Raw, ScriptedModel};
use serde_json::json;

use crate::support::{Fixture, KEY, following, image, settings, with_schema, with_tool};

#[tokio::test]
async fn a_plain_request_holds_nothing_optional_and_connections_are_kept() {
    let fixture = Fixture::openai(["ok"]);
    for _ in 0..20 {
        fixture.send(&Request { system: "Be brief.".into(), ..Request::prompt("hello") }).await.unwrap();
    }
    let messages = json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "hello"}]);
    let expected =
        json!({"model": "m", "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
    assert_eq!(fixture.last_body(), expected);
    assert_eq!(fixture.server.calls()[0].headers["authorization"], format!("Bearer {KEY}"));
    assert!(fixture.server.connections() < 20);
}

#[tokio::test]
async fn the_schema_is_sent_only_where_it_works() {
    let fixture = Fixture::openai(["ok"]);
    fixture.send(&with_schema()).await.unwrap();
    assert_eq!(fixture.last_body()["response_format"]["json_schema"]["strict"], true);

    let mut shallow = with_schema();
    shallow.schema.as_mut().unwrap()["properties"]["label"] = json!({"type": "array"});
    fixture.send(&shallow).await.unwrap();
    assert_eq!(fixture.last_body()["response_format"]["json_schema"]["strict"], false);

    fixture.send(&Request { tools: with_tool("a").tools, ..with_schema() }).await.unwrap();
    assert!(fixture.last_body().get("response_format").is_none());
}

#[tokio::test]
async fn a_refused_field_is_left_out_from_then_on() {
    for (field, complaint) in [
        ("response_format", "This response_format type is unavailable now"),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    ] {
        let fixture = Fixture::openai([Answer::with(move |call| match call.body.get(field) {
            Some(_) => Answer::from(Raw::error(400, complaint)),
            None => "ok".into(),
        })]);
        let request = Request { max_output_tokens: Some(9), ..with_schema() };
        fixture.send(&request).await.unwrap();
        fixture.send(&request).await.unwrap();
        assert_eq!(fixture.server.calls().len(), 3, "{field}");
        assert_eq!(fixture.last_body()["max_completion_tokens"] == 9, field == "max_tokens");
    }
}

#[tokio::test]
async fn images_from_tools_follow_all_the_results_in_a_user_message() {
    let fixture = Fixture::openai([Answer::Tools(vec![("a".into(), json!({})); 2])]);
    fixture.send(&following(with_tool("a"), &fixture.ask().await.unwrap(), &[image()])).await.unwrap();
    let call = fixture.server.calls().pop().unwrap();
    let roles: Vec<_> = call.messages().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "tool", "user"]);
    assert_eq!(call.images(), ["data:image/png;base64,cG5n"; 2]);
}

#[tokio::test]
async fn the_base_url_may_be_written_in_the_usual_ways() {
    let server = ScriptedModel::start();
    let url = server.url();
    for url in [url.replace("/v1", ""), format!("{url}/"), format!(" {url}/chat/completions\n")] {
        let model = Models::new(settings("openai:m", &url)).chat(None).unwrap();
        model.complete(&Request::prompt("hello"), &Silent).await.unwrap();
        assert_eq!(server.calls().pop().unwrap().path, "/v1/chat/completions");
    }
}
