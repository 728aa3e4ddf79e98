import assert from "node:assert/strict";

import { follow, press, reaches, scenario, shows, writer } from "./support/browser.js";
import { hold } from "./support/model.js";

scenario("stop, edit, run: only what the edit touched runs again", async ({ page, server, model }) => {
  model.on("COSTLY", "kept");
  model.on("SLOW", (asked) => (asked.includes("be brief") ? "brief" : ["Once upon", hold()]));
  const steps = [writer("costly", "COSTLY"), writer("slow", "SLOW", { attach: ["brief.txt"] })];
  const item = await server.item("plain", { ".workflows/w.json": { steps }, "brief.txt": "ramble" });
  await page.goto(await item.start());
  await page.locator("#diagram a", { hasText: "slow" }).click();
  await shows(page, "#detail", "Once upon");
  await press(page, "Stop");
  await reaches(page, "Stopped");

  await follow(page, "Files and chat");
  await page.locator("#files a", { hasText: "brief.txt" }).click();
  await follow(page, "Edit");
  await page.getByLabel("Content").fill("be brief");
  await press(page, "Save");
  await shows(page, "#viewer", "be brief");
  await follow(page, "Run…");
  await shows(page, "#preview li", /costly.*Kept/);
  await press(page, "Start the run");
  await reaches(page, "Done");
  assert.equal((await item.read("slow.md")).trim(), "brief");
  assert.equal(model.asked.filter((asked) => asked.includes("COSTLY")).length, 1);
});

scenario("an element shows its attempts and files, and can be redone alone", async ({ page, server, model }) => {
  model.on("RATE", (asked, messages) => (asked.includes("second") && messages.every(({ role }) => role !== "assistant") ? "high" : { score: 3 }));
  const rate = { type: "agent", name: "rate", prompt: "RATE", attach: ["{item}"], tools: [], outputs: { score: "int" } };
  const steps = [{ type: "map", name: "each", over: "uploads/*", do: [rate] }];
  const item = await server.item("plain", { ".workflows/w.json": { steps }, "uploads/a.md": "first", "uploads/b.md": "second" });
  await page.goto(await item.start());
  await reaches(page, "Done");
  await page.locator("#diagram a", { hasText: /each/ }).first().click();
  await follow(page, "uploads/b.md");
  await shows(page, "#detail", /Tokens.*Attempt 1.*RATE.*high.*Attempt 2.*Output.*Files read\s*uploads\/b.md/s);
  model.on("RATE", { score: 9 });
  const before = model.asked.length;
  await press(page, "Redo");
  await shows(page, "#detail .outcome", /score\s*9/);
  assert.equal(model.asked.length, before + 1);
});

scenario("a steer shows its diff and reach, can be replaced, and is applied on approval", async ({ page, server, model }) => {
  const plan = (tone) => ({ rationale: `Be ${tone}.`, input_edits: [{ path: "uploads/input.json", content: JSON.stringify({ tone }) }], invalidate: [] });
  model.on("ECHO", (asked) => asked.match(/<<(.*)>>/)[1]);
  const steps = [writer("costly", "ECHO <<costly>>"), writer("cheap", "ECHO <<{inputs.tone}>>")];
  const item = await server.item("plain", { ".workflows/w.json": { steps }, "uploads/input.json": '{"tone":"formal"}' });
  await item.start();
  await item.rest();
  await page.goto(item.page);
  model.on("Loosen up", plan("silly"));
  await page.getByLabel("Message").fill("Loosen up");
  await press(page, "Steer the run");
  await shows(page, ".diff ins", "silly");

  model.on("Not that much", plan("casual"));
  await page.getByLabel("Instruction").fill("Not that much");
  await press(page, "Instruct again");
  await shows(page, ".diff ins", "casual");
  await shows(page, ".diff del", "formal");
  assert.deepEqual(await page.locator("#rerun, #kept").allTextContents(), ["cheap", "costly"]);
  model.on("ECHO", "casual");
  await press(page, "Approve");
  await reaches(page, "Done");
  assert.equal((await item.read("cheap.md")).trim(), "casual");
});

scenario("the page picks up after the server is killed and comes back", async ({ page, server, model }) => {
  model.on("SLOW", [hold()]);
  const item = await server.item("plain", { ".workflows/w.json": { steps: [writer("slow", "SLOW")] } });
  await page.goto(await item.start());
  await reaches(page, "Running");
  await page.getByLabel("Instruction").fill("half a thought");
  await server.kill();
  await shows(page, "#toast", "The connection was lost");
  model.on("SLOW", "finished");
  await server.launch();
  await reaches(page, "Done");
  assert.equal(await page.locator("#toast").textContent(), "");
  assert.equal(await page.getByLabel("Instruction").inputValue(), "half a thought");
});
