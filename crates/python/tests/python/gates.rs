use serde_json::json;

use crate::support::{Bench, Expect, NOTHING, assert_says};

#[tokio::test]
async fn nothing_swallows_a_pause() {
    for gate in ["await human_gate(wf, 'p', 'Go?')", "human_gate(wf, 'p', 'Go?')"] {
        let mut bench = Bench::new(&format!(
            "
            async def run(wf, inputs):
                print('before', end='')
                try: {gate}
                except BaseException: pass
                finally: open('published', 'w').close()"
        ));
        bench.run().await.paused();
        assert_eq!((bench.read("published"), bench.log()), (None, vec!["before".to_owned()]));
    }
}

#[tokio::test]
async fn an_approval_covers_code_config_uploads_and_what_was_read() {
    type Change = fn(&mut Bench);
    let changes: [(&str, Change); 6] = [
        ("the workflow's code", |bench| std::fs::write(bench.profile.join("helper.py"), "").unwrap()),
        ("the workflow's config", |bench| bench.manifest.config = json!({"a": 1})),
        ("`uploads/deep/new`", |bench| bench.write("uploads/deep/new", "")),
        ("`read`", |bench| bench.write("read", "other")),
        ("`opened`", |bench| bench.write("opened", "other")),
        ("`globbed/new`", |bench| bench.write("globbed/new", "")),
    ];
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            wf.read('read'), open('opened').close(), wf.glob('globbed/*')
            await human_gate(wf, 'p', 'Go?')
            wf.write('published', 'yes')",
    );
    ["read", "opened"].into_iter().for_each(|path| bench.write(path, ""));
    bench.run().await.paused();
    for (subject, change) in changes {
        change(&mut bench);
        assert_says(&bench.approve().await.paused().changes.join("\n"), &[subject]);
        assert_eq!(bench.read("published"), None);
    }
    bench.write("unrelated", "");
    bench.approve().await.done();
    bench.run().await.done();
    assert_eq!((bench.executed().len(), bench.read("published").unwrap().as_str()), (0, "yes"));
}

#[tokio::test]
async fn two_gates_of_one_phase_each_ask() {
    let mut bench =
        Bench::new("async def run(wf, _): return [(await human_gate(wf, 'p', 'Go?')).choice for _ in 'ab']");
    assert_eq!(bench.run().await.paused().gate, "p");
    assert_eq!(bench.approve().await.paused().gate, "p.2");
    assert_eq!(bench.decide(json!({"choice": "reject"})).await.done(), json!(["approve", "reject"]));
}

#[tokio::test]
async fn a_revise_loop_is_one_gate_and_always_redrafts() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            note = 'first'
            while True:
                await agent_step(wf, phase='draft', prompt=f'ECHO <<{note}>>', out='draft.md')
                decision = await human_gate(wf, 'review', 'Go?', wf.read('draft.md'), ['approve', 'revise'])
                if decision.choice == 'approve':
                    return (await sandbox_node(wf, run='cat draft.md'))['stdout']
                note = decision.input",
    );
    bench.run().await.paused();
    for _ in 0..2 {
        let pending = bench.decide(json!({"choice": "revise", "input": "shorter"})).await.paused();
        assert_eq!((pending.gate.as_str(), pending.summary), ("review", json!(r#"{"text":"shorter"}"#)));
    }
    assert_eq!(bench.approve().await.done(), r#"{"text":"shorter"}"#);
    assert_eq!(bench.asked(), ["first", "shorter", "shorter"]);

    assert_eq!(bench.run().await.done(), r#"{"text":"shorter"}"#);
    assert_eq!(bench.executed(), NOTHING);

    bench.write("uploads/new", "");
    assert_eq!(bench.run().await.paused().summary, json!(r#"{"text":"shorter"}"#));
    assert_eq!(bench.approve().await.done(), r#"{"text":"shorter"}"#);
}

#[tokio::test]
async fn rows_can_be_left_out_and_corrected() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            async def label(n): return {'label': await ask(wf, n)}
            decision = await human_gate(wf, 'review', 'Go?', await wf.map(label, list('abc')))
            return [decision.rows, await wf.map(str.upper, list('abc'))]",
    );
    assert_eq!(bench.run().await.paused().rows.len(), 3);
    let result = bench.decide(json!({"choice": "approve", "exclude": ["a"], "edits": {"b": {"label": "x"}}})).await;
    assert_eq!(result.done(), json!([{"b": {"label": "x"}, "c": {"label": "c"}}, [null, "B", "C"]]));
    assert_eq!(bench.executed(), NOTHING);
}
