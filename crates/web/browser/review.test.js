import assert from "node:assert/strict";

import { follow, press, reaches, scenario, shows } from "./support/browser.js";

const note = (name, text) => ({ name, mimeType: "text/markdown", buffer: Buffer.from(text) });

async function filed(server, collection) {
  const { documents } = await (await server.call("GET", `/kb/collections/${collection}/documents`)).json();
  return documents.map(({ path, digest }) => [path.split("/").pop(), digest]);
}

scenario("intake files what was approved, with one row unticked and one corrected", async ({ page, server, model }) => {
  model.on("Classify", (asked) => (asked.includes("garbled") ? "no idea" : { collection: "finance", digest: "An invoice." }));
  await page.getByLabel("Title").fill("March post");
  await page.getByLabel("Profile").selectOption("intake/default");
  await press(page, "Create item");
  const files = [note("invoice.md", "Pay 40"), note("合約.md", "A contract"), note("menu.md", "Lunch"), note("scan.md", "garbled")];
  await page.getByLabel("Choose files").setInputFiles(files);
  await shows(page, "#files", "menu.md");
  await follow(page, "Run…");
  await shows(page, "#preview li", /uploads\/invoice.md.*Will run/);
  await press(page, "Start the run");

  await reaches(page, "Waiting for review");
  await shows(page, "#diagram", "3/4 · 1 failed");
  await shows(page, "#failures", "uploads/scan.md");
  await page.getByLabel("Include uploads/menu.md").uncheck();
  await page.getByLabel("collection: uploads/合約.md").selectOption("legal");
  await page.getByLabel("digest: uploads/合約.md").fill("保密合約");
  await follow(page, "uploads/合約.md");
  await shows(page, "#viewer", "A contract");
  await follow(page, "Review");
  await press(page, "Approve");

  await reaches(page, "Done, with failures");
  assert.deepEqual(await filed(server, "finance"), [["invoice.md", "An invoice."]]);
  assert.deepEqual(await filed(server, "legal"), [["合約.md", "保密合約"]]);
  await follow(page, "Knowledge");
  await page.getByRole("searchbox").fill("contract");
  await press(page, "Search");
  await shows(page, "#hits mark", "contract");
});

scenario("revising sends the note to the model and shows the new draft", async ({ page, server, model }) => {
  model.on("Summarise", { summary: "Output rose." });
  model.on("weekly report", (asked) => (asked.includes("Mention the pump") ? "# Second draft" : "# First draft"));
  const item = await server.item("weekly-report", { "uploads/a.md": "Output rose." });
  await page.goto(await item.start());
  await shows(page, ".prose h1", "First draft");
  await shows(page, "#diagram .loop", /draft.*review.*Revise/);
  await page.getByLabel("Note").fill("Mention the pump");
  await press(page, "Revise");
  await shows(page, ".prose h1", "Second draft");
  assert.equal(await page.getByLabel("Note").inputValue(), "");
  await press(page, "Reject");
  await reaches(page, "Rejected");
  await shows(page, "#timeline", /admin chose Revise.*Mention the pump.*admin chose Reject/);
});

const rows = (count) => ({
  steps: [
    { type: "map", name: "rows", over: { range: count }, do: [{ type: "agent", name: "count", prompt: "COUNT {item}", tools: [], outputs: { n: "int" } }] },
    { type: "gate", name: "review", title: "Right?", summary_from: "{steps.rows.outputs}" },
    { type: "agent", name: "total", prompt: "TOTAL {steps.rows.outputs}", tools: [], out: "total.md" },
  ],
});

scenario("corrections last across pages of rows, and one that does not fit loses nothing", async ({ page, server, model }) => {
  model.on("COUNT", { n: 1 });
  model.on("TOTAL", "done");
  const item = await server.item("plain", { ".workflows/w.json": rows(60) });
  await page.goto(await item.start());
  await page.getByLabel("n: 3", { exact: true }).fill("777");
  await follow(page, "Next");
  await page.getByLabel("n: 55").fill("many");
  await press(page, "Approve");
  await shows(page, "#toast", "`55`");
  await page.getByLabel("n: 55").fill("888");
  await press(page, "Approve");
  await reaches(page, "Done");
  assert.match(model.asked.at(-1), /777[^]*888/);
});

scenario("an approval of something other than what is waiting is refused", async ({ page, server, model }) => {
  model.on("COUNT", { n: 1 });
  const item = await server.item("plain", { ".workflows/w.json": rows(1) });
  const address = await item.start();
  await item.rest();
  await page.goto(address);
  // The page hears of nothing more, like one on a phone that has just woken.
  await page.route(address, () => {});
  model.on("COUNT", { n: 2 });
  await server.call("POST", `${new URL(address).pathname.replace("/ui", "/a/plain")}/redo`, { step: "count" });
  await item.rest();
  await press(page, "Approve");
  await shows(page, "#toast", "has changed since it was shown");
  assert.equal((await item.rest()).status, "awaiting_human");
});
