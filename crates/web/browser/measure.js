// Times the pages of a run of 10,000 elements that waits at a review of them all.

import { Server } from "./support/server.js";

const ELEMENTS = 10_000;
const REPEATS = 21;

const server = await new Server().start();
try {
  server.model.on("Classify", { collection: "finance", digest: "An invoice for pump seals, due in thirty days." });
  const item = await server.item("intake");
  const files = new FormData();
  for (let number = 0; number < ELEMENTS; number += 1) files.append("file", new Blob([`Invoice ${number}`]), `uploads/${number}.txt`);
  const run = await item.start(files);
  const { status, phases } = await item.rest();
  console.log(`${status}, ${phases[0].done} elements`);

  const signIn = await fetch(server.link, { redirect: "manual" });
  const headers = { Cookie: signIn.headers.get("Set-Cookie").split(";")[0] };
  const time = async (address) => {
    const start = performance.now();
    const response = await fetch(address, { headers });
    if (!response.ok) throw new Error(await response.text());
    await response.arrayBuffer();
    return performance.now() - start;
  };
  const pages = {
    "run, with its review": run,
    "last page of rows": `${run}?rows=${ELEMENTS}`,
    "list of elements": `${run}?step=plans&from=5000`,
    "one element": `${run}?step=plans&key=uploads/5000.txt`,
    item: item.page,
    home: `${server.origin}/ui/`,
  };
  for (const [name, address] of Object.entries(pages)) {
    const times = [];
    while (times.length < REPEATS) times.push(await time(address));
    const first = times[0];
    console.log(`${name}: first ${first.toFixed(0)} ms, median ${times.sort((a, b) => a - b)[REPEATS >> 1].toFixed(0)} ms`);
  }
} finally {
  await server.stop();
}
