use serde_json::json;

use crate::support::{Bench, Expect, assert_says};

#[tokio::test]
async fn failed_elements_are_collected_and_the_rest_go_on() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            async def one(n):
                if n == 'b': fail('not b')
                if n == 'c': await sandbox_node(wf, phase='p', run='exit 3')
                if n == 'd': wf.read('missing')
                return await ask(wf, n)
            results = await wf.map(one, list('abcde'))
            return [results, [[failure['key'], failure['error']] for failure in results.failures]]",
    );
    let failures = [["b", "not b"], ["c", "the command failed with exit code 3"], ["d", "`missing` does not exist"]];
    assert_eq!(bench.run().await.done(), json!([["a", null, null, null, "e"], failures]));
}

#[tokio::test]
async fn any_other_exception_ends_the_run() {
    let mut bench = Bench::new("async def run(wf, inputs):\n    await wf.map(lambda n: {}[n], ['a'])");
    assert_says(&bench.run().await.failed(), &["run.py:4: KeyError: 'a'", "{}[n]"]);
}

#[tokio::test]
async fn keys_come_from_texts_a_function_or_positions() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            await wf.map(lambda n: ask(wf, n, name='same'), ['a', 'a'], name='same')
            await wf.map(lambda n: ask(wf, n, name='by'), [{'id': 7}], key=lambda n: n['id'], name='by')
            await wf.map(print, [1, 2], key=lambda n: 'k')",
    );
    assert_says(&bench.run().await.failed(), &["have the key `k`"]);
    assert_eq!(bench.executed(), ["by/7", "same/0", "same/1"]);
}

#[tokio::test]
async fn the_outputs_of_an_element_that_is_gone_are_taken_back() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            await wf.map(lambda f: wf.write(f'out/{f}', wf.read(f)), wf.glob(inputs))
            return (await sandbox_node(wf, run='cat out/uploads/*'))['stdout']",
    );
    bench.write("uploads/a", "1");
    bench.write("uploads/b", "2");
    assert_eq!(bench.run().await.done(), "12");
    bench.remove("uploads/a");
    assert_eq!(bench.run().await.done(), "2");
    assert_eq!(bench.executed(), ["command/main"]);
}

#[tokio::test]
async fn elements_are_under_way_together() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            waiting, full = [], asyncio.Event()
            async def one(n):
                waiting.append(n)
                if len(waiting) == 8: full.set()
                await full.wait()
                return await ask(wf, 'x' * n * 5000)
            return [len(text) for text in await wf.map(one, range(20))]",
    );
    assert_eq!(bench.run().await.done(), json!((0..20).map(|n| n * 5000).collect::<Vec<_>>()));
}
