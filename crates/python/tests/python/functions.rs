use serde_json::json;

use crate::support::{Bench, Expect, NOTHING, assert_says};

const TOTAL: &str = "
    RATE = 2
    def scaled(n): return n * RATE
    async def run(wf, inputs):
        def total(path):
            with open('copy', 'w') as copy: copy.write('made')
            return scaled(int(wf.read(path)) + int(open('more').read())) + wf.config.get('extra', 0)
        return await wf.step(total, 'number')";

#[tokio::test]
async fn a_function_runs_again_only_if_something_that_it_used_changed() {
    let mut bench = Bench::new(TOTAL);
    bench.write("number", "1");
    bench.write("more", "2");
    assert_eq!(bench.run().await.done(), 6);
    bench.source(&format!("\n    # Moved, and something else added.\n    OTHER = 1{TOTAL}"));
    assert_eq!((bench.run().await.done(), bench.executed().len()), (json!(6), 0));

    bench.write("number", "2");
    assert_eq!(bench.run().await.done(), 8);
    bench.write("more", "3");
    assert_eq!(bench.run().await.done(), 10);
    bench.source(&TOTAL.replace("RATE = 2", "RATE = 3"));
    assert_eq!(bench.run().await.done(), 15);
    bench.manifest.config = json!({"extra": 1});
    assert_eq!(bench.run().await.done(), 16);
    bench.remove("copy");
    bench.run().await.done();
    assert_eq!(bench.read("copy").unwrap(), "made");
}

#[tokio::test]
async fn a_function_that_fails_has_its_writes_undone() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            async def half():
                wf.write('a', 'x'), open('b', 'w').close(), fail('no')
            await wf.step(half)",
    );
    assert_eq!(bench.run().await.failed(), "step `half` failed: no");
    assert_eq!((bench.read("a"), bench.read("b")), (None, None));
}

#[tokio::test]
async fn a_check_function_gives_feedback_and_is_part_of_the_hash() {
    let source = "
        async def run(wf, inputs):
            def long(result):
                assert len(result['text']) > 3, 'write more'
            return await agent_step(wf, prompt='DRAFT', check=[long, lambda: True])";
    let mut bench = Bench::new(source);
    bench.model.on_call("DRAFT", |call| if call.text().contains("write more") { "longer" } else { "no" });
    assert_eq!(bench.run().await.done(), json!({"text": "longer"}));
    bench.run().await.done();
    assert_eq!(bench.executed(), NOTHING);
    bench.source(&source.replace("> 3", "> 30"));
    assert_says(&bench.run().await.failed(), &["write more (after 3 attempts)"]);
}

#[tokio::test]
async fn checks_stand_alone_too() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            await sandbox_node(wf, run='echo x > a', check=check.file_nonempty('a'))
            await check.exec(['test', '-s', 'a'])
            errors = []
            for test in check.file_nonempty('b'), check.collection_has('notes', 'a'):
                try: await test
                except StepFailed as error: errors.append(str(error))
            return errors",
    );
    let errors = ["step `check` failed: `b` does not exist", "the collection `notes` does not hold `a`"];
    assert_eq!(bench.run().await.done(), json!(errors));
}

#[tokio::test]
async fn mistakes_are_reported_at_the_authors_line() {
    for (call, cause) in [
        ("await agent_step(wf, phase='p', prompt='x')", "`check`"),
        ("await agent_step(wf, prompt='x', outputs={'a': 'string'})", "did you mean `str`"),
        ("await agent_step(wf, prompt='x', out='a', tools='read_file')", "expected a sequence"),
        ("await sandbox_node(wf, run='true', timeout=-1)", "is not a timeout"),
        ("await sandbox_node(wf, run='true', check=lambda r: re.match('', ''))", "return True, False"),
        ("await wf.step(lambda: ask(wf, 'a'))", "cannot be inside a journaled function"),
        ("await wf.map(lambda n: human_gate(wf, 'p', 'Go?'), [1])", "inside a map"),
        ("await wf.call('ingest', {})", "choose from ingest_to_collection"),
        ("await human_gate(wf, 'p', 'Go?', summary=object())", "cannot be stored as JSON"),
        ("return float('nan')", "not JSON compliant"),
    ] {
        let error = Bench::new(&format!("async def run(wf, inputs):\n    {call}")).run().await.failed();
        assert_says(&error, &[cause]);
        assert!(!error.contains("<cairn"), "{error}");
    }
}

#[tokio::test]
async fn a_file_that_a_function_looked_for_is_an_input() {
    let mut bench = Bench::new("async def run(wf, _): return await wf.step(lambda: os.path.exists('flag'))");
    assert_eq!(bench.run().await.done(), false);
    bench.write("flag", "");
    assert_eq!(bench.run().await.done(), true);
}
