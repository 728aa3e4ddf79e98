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
