import { follow, press, scenario, shows } from "./support/browser.js";

scenario("a collection takes documents, versions and cards", async ({ page }) => {
  const version = (text) => ({ name: "pump.md", mimeType: "text/markdown", buffer: Buffer.from(text) });
  await follow(page, "Knowledge");
  await page.getByLabel("Collection name").fill("手冊");
  await press(page, "Create collection");
  await follow(page, "手冊");
  await page.getByLabel("Choose files").setInputFiles(version("Oil it weekly"));
  await shows(page, "#documents", "pump.md");
  await page.getByLabel("Choose files").setInputFiles(version("Oil it daily"));
  await shows(page, "#documents", "Version 2");
  await follow(page, "pump.md");
  await shows(page, ".prose", "Oil it daily");
  await press(page, "Restore");
  await shows(page, ".prose", "Oil it weekly");

  await follow(page, "Cards");
  await page.getByLabel("Terms").fill("MTBF");
  await page.getByLabel("Content").fill("Mean time **between** failures");
  await press(page, "Save");
  await shows(page, "#cards strong", "between");
});
