use serde_json::json;

use crate::support::{Bench, Expect, NOTHING};

async fn ask_for(bench: &mut Bench, texts: &[&str]) -> usize {
    bench.write("uploads/input.json", json!(texts).to_string());
    assert_eq!(bench.run().await.done(), json!(texts));
    bench.executed().len()
}

#[tokio::test]
async fn calls_without_keys_are_found_again_in_any_order() {
    for calls in ["[await ask(wf, n) for n in inputs]", "await asyncio.gather(*(ask(wf, n) for n in inputs))"] {
        let mut bench = Bench::new(&format!("async def run(wf, inputs): return {calls}"));
        assert_eq!(ask_for(&mut bench, &["a"]).await, 1);
        assert_eq!(ask_for(&mut bench, &["b", "a"]).await, 1, "one inserted before the only call");
        assert_eq!(ask_for(&mut bench, &["c", "a", "b", "a"]).await, 2, "a new one and a twin");
        assert_eq!(ask_for(&mut bench, &["a", "a", "b", "c"]).await, 0);
        assert_eq!(ask_for(&mut bench, &["d", "c"]).await, 1);
        assert_eq!(ask_for(&mut bench, &["c", "d"]).await, 0);
    }
}

#[tokio::test]
async fn a_lone_call_keeps_its_entry_when_it_is_edited() {
    let mut bench = Bench::new("async def run(wf, inputs): return [await ask(wf, inputs[0])]");
    for text in ["a", "b"] {
        ask_for(&mut bench, &[text]).await;
        assert_eq!(bench.executed(), ["p/main"]);
    }
}

#[tokio::test]
async fn maps_and_kinds_that_share_a_phase_are_different_steps() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            async def first(n):
                await ask(wf, n)
                await sandbox_node(wf, phase='p', run='true')
            async def second(n):
                await ask(wf, n + n)
            for function in [first, second][::inputs.get('order', 1)]:
                await wf.map(function, ['a'])",
    );
    bench.run().await.done();
    assert_eq!(bench.executed(), ["p.agent/a", "p.command/a", "p/a"]);
    bench.write("uploads/input.json", r#"{"order": -1}"#);
    bench.run().await.done();
    assert_eq!(bench.executed(), NOTHING);
}

#[tokio::test]
async fn loops_within_elements_and_maps_within_loops_resume() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            async def inner(n):
                for copy in 'xy':
                    await sandbox_node(wf, phase='p', run=['sh', '-c', 'echo $0 >> log-$1', copy, str(len(n))])
            async def outer(n):
                await wf.map(inner, [n])
            for names in (['a: ?'], ['bb', 'ccc']):
                await wf.map(outer, names)
                await wf.map(lambda n: ask(wf, n), names)",
    );
    bench.run().await.done();
    assert_eq!(bench.executed().len(), 9);
    bench.run().await.done();
    assert_eq!(bench.executed(), NOTHING);
    assert_eq!(bench.read("log-4").unwrap(), "x\ny\n");
}

#[tokio::test]
async fn a_preview_stops_where_a_result_is_needed() {
    let bench = Bench::new(
        "
        async def run(wf, inputs):
            try:
                await wf.map(lambda n: ask(wf, n), ['a', 'b'])
            except Exception:
                pass
            await ask(wf, 'c')",
    );
    let planned = bench.pass.clone().preview(&bench.program(), &[]).await.unwrap();
    assert_eq!(planned.iter().map(|step| &*step.key).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(bench.asked(), NOTHING);
    assert!(!bench.pass.workspace.root().join(".workflow/w").exists());
}
