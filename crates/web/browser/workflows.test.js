import assert from "node:assert/strict";

import { follow, press, scenario, shows } from "./support/browser.js";

scenario(
  "a template is copied and edited, with problems at their lines",
  async ({ page, server }) => {
    const item = await server.item("strict");
    await page.goto(`${item.page}/workflows`);
    const intake = page.locator("#templates li", { hasText: "File uploads into collections" });
    assert.match(await intake.textContent(), /Cannot run here.*ingest_to_collection/);
    assert.ok(await intake.getByRole("button").isDisabled());
    const report = page.locator("#templates > ul > li", { hasText: "Write the weekly report" });
    await press(report, "Copy");
    await follow(page.locator("#workflows"), "Edit");

    const source = await page.getByLabel("Content").inputValue();
    const line = source.split("\n").findIndex((text) => text.includes('"revise_to"')) + 1;
    await page.getByLabel("Content").fill(source.replace('"revise_to": "draft"', '"revise_to": "drafft"'));
    await shows(page, "#problems", new RegExp(`Line ${line}.*drafft`));
    assert.ok((await page.locator("#gutter .flagged").allTextContents()).includes(String(line)));
    await page.getByLabel("Content").fill(source.replace("Write the weekly report", "Our report"));
    await shows(page, "#problems", "No problems");
    await press(page, "Save");
    await shows(page, "#workflows", "Our report");

    page.once("dialog", (dialog) => dialog.dismiss());
    await press(report, "Copy");
    assert.match(await item.read(".workflows/weekly-report.json"), /Our report/);
    page.once("dialog", (dialog) => dialog.accept());
    await press(report, "Copy");
    await shows(page, "#workflows", "Write the weekly report");
  },
  { apps: { "strict/app.json": { title: "Strict" }, "strict/profiles/default/_profile.json": { capabilities: [] } } },
);

scenario("a workflow's triggers are shown under its title, armed and disarmed", async ({ page, server }) => {
  const triggers = { schedule: { cron: "0 8 * * MON", timezone: "Europe/Paris" }, files: { glob: "uploads/<b>*" } };
  const item = await server.item("plain", { ".workflows/w.json": { title: "Monday digest", triggers, steps: [{ type: "gate", title: "Go?" }] } });
  await page.goto(`${item.page}/workflows`);
  const panel = page.locator("#triggers");
  await shows(page, "#triggers", /Monday digest\s*Not armed.*If armed/s);
  assert.equal(await panel.locator("code").last().textContent(), "uploads/<b>*");
  page.once("dialog", (dialog) => dialog.accept());
  await press(panel, "Arm");
  await shows(page, "#triggers", /Armed, runs as admin.*Next/s);
  await press(panel, "Disarm");
  await shows(page, "#triggers", "Not armed");
});
