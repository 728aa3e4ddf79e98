use serde_json::json;

use crate::support::{Bench, Expect, NOTHING};

#[tokio::test]
async fn files_are_read_as_people_save_them() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            try: wf.read('../profile/run.py')
            except StepFailed: pass
            else: fail('read outside the workspace')
            try: wf.read('missing')
            except FileNotFoundError: pass
            return [wf.glob(inputs), wf.files, wf.read_json('uploads/a.json'), wf.read('b'), list(wf.read_bytes('b'))]",
    );
    bench.write("uploads/input.json", r#"{"files": ["uploads/*", "b"], "except": "b"}"#);
    bench.write("uploads/a.json", "\u{feff}{\"名\": 1}\r\n");
    bench.write("b", b"\xff\xfex\0");
    let expected = json!([["uploads/a.json"], ["b", "uploads/a.json"], {"名": 1}, "x", [255, 254, 120, 0]]);
    assert_eq!(bench.run().await.done(), expected);
}

#[tokio::test]
async fn a_write_is_journaled_and_a_persons_edit_is_kept() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            before = wf.glob('*.json')
            await wf.write_json('a.json', {'n': 1})
            return [before, wf.read_json('a.json')]",
    );
    assert_eq!(bench.run().await.done(), json!([[], {"n": 1}]));
    bench.write("a.json", "2");
    assert_eq!(bench.run().await.done(), json!([[], 2]));
    assert_eq!(bench.executed(), NOTHING);
}

#[tokio::test]
async fn files_named_for_the_run_accumulate() {
    let mut bench = Bench::new("async def run(wf, _): await sandbox_node(wf, run=['touch', wf.run.week])");
    bench.run().await.done();
    bench.pass.run.date = jiff::civil::date(2026, 2, 16);
    bench.run().await.done();
    assert!(bench.read("2026-W07").is_some() && bench.read("2026-W08").is_some());
}

#[tokio::test]
async fn threads_may_read() {
    let mut bench = Bench::new(
        "
        from concurrent.futures import ThreadPoolExecutor
        async def run(wf, inputs):
            task = asyncio.ensure_future(ask(wf, 'b'))
            await asyncio.sleep(0)
            with ThreadPoolExecutor(4) as pool:
                return [set(pool.map(wf.read, ['a'] * 200)), await task]",
    );
    bench.write("a", "x");
    assert_eq!(bench.run().await.done(), json!([["x"], "b"]));
}

#[tokio::test]
async fn the_profile_is_importable_and_the_workspace_is_not() {
    let mut bench = Bench::new(
        "
        import csv, helper, importlib.util
        async def run(wf, inputs): return [helper.N, importlib.util.find_spec('uploaded')]",
    );
    std::fs::write(bench.profile.join("helper.py"), "N = 1").unwrap();
    ["csv.py", "uploaded.py", "sitecustomize.py"].into_iter().for_each(|name| bench.write(name, "raise SystemExit"));
    assert_eq!(bench.run().await.done(), json!([1, null]));
    assert!(!bench.profile.join("__pycache__").exists());
}

#[tokio::test]
async fn what_code_that_reads_the_clock_made_on_another_day_stays() {
    let mut bench = Bench::new(
        "
        import datetime
        async def run(wf, inputs):
            await sandbox_node(wf, run=['touch', wf.read('week')])",
    );
    for week in ["first", "second"] {
        bench.write("week", week);
        bench.run().await.done();
        bench.pass.run.date = bench.pass.run.date.tomorrow().unwrap();
    }
    assert!(bench.read("first").is_some() && bench.read("second").is_some());
}
