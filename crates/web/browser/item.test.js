import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { follow, press, scenario, shows } from "./support/browser.js";
import { ToolCall, hold } from "./support/model.js";

scenario("a dropped folder keeps its shape", async ({ page, server }) => {
  const folder = mkdtempSync(join(tmpdir(), "cairn-drop-"));
  mkdirSync(join(folder, "三月/deep"), { recursive: true });
  // More than a browser gives in one batch.
  for (let number = 0; number < 120; number += 1) writeFileSync(join(folder, `三月/deep/${number}.txt`), `file ${number}`);
  const item = await server.item("plain");
  await page.goto(item.page);
  const devtools = await page.context().newCDPSession(page);
  const drag = { ...(await page.locator(".drop").boundingBox()), data: { items: [], files: [join(folder, "三月")], dragOperationsMask: 1 } };
  for (const type of ["dragEnter", "dragOver", "drop"]) await devtools.send("Input.dispatchDragEvent", { type, x: drag.x + 9, y: drag.y + 9, data: drag.data });
  await shows(page, "#files", "三月");
  rmSync(folder, { recursive: true });
  for (let number = 0; number < 120; number += 1) assert.equal(await item.read(`uploads/三月/deep/${number}.txt`), `file ${number}`);
});

scenario("the editor keeps a file's line endings, and refuses to overwrite a newer save", async ({ page, server }) => {
  const item = await server.item("plain", { "a.csv": '\ufeffname,note\r\n王,"a, b"\r\n' });
  await page.goto(`${item.page}?path=a.csv`);
  assert.deepEqual(await page.locator("#viewer :is(th, td)").allTextContents(), ["name", "note", "王", "a, b"]);
  await follow(page, "Edit");
  await page.getByLabel("Content").fill("name\nmine\n");
  await page.keyboard.press("Control+s");
  await shows(page, "#viewer td", "mine");
  assert.equal(await item.read("a.csv"), "\ufeffname\r\nmine\r\n");

  await follow(page, "Edit");
  await page.getByLabel("Content").fill("late");
  await item.write("a.csv", "theirs");
  await press(page, "Save");
  await shows(page, "#toast", "has changed since you opened it");
  assert.equal(await page.getByLabel("Content").inputValue(), "late");
  assert.equal(await item.read("a.csv"), "theirs");
});

scenario("chat attaches a file, folds tool calls and streams its reply", async ({ page, server, model }) => {
  const rest = hold();
  model.on("What is in", (_, messages) => (messages.at(-1).role === "tool" ? ["It is about", rest, " pumps."] : new ToolCall("read_file", { path: "uploads/a.txt" })));
  const item = await server.item("plain");
  await page.goto(item.page);
  await page.getByLabel("Message").fill("What is in");
  await page.getByLabel("Attach").setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("pump data") });
  await shows(page, "#files", "a.txt");
  await page.getByLabel("Message").press("Enter");
  await shows(page, ".said.person", "What is in `uploads/a.txt`");
  await shows(page, "#reply", "It is about");
  assert.equal(await page.getByText("pump data").isVisible(), false);
  await page.getByText("read_file answered").click();
  rest.release();
  await shows(page, ".said:not(#reply)", "It is about pumps.");
  assert.equal(await page.getByText("pump data").isVisible(), true);
});

scenario(
  "in Chinese, the Enter that ends a composition does not send",
  async ({ page, server, model }) => {
    model.on("你好嗎", "很好");
    await page.goto((await server.item("plain")).page);
    await page.getByLabel("訊息").focus();
    const devtools = await page.context().newCDPSession(page);
    await page.keyboard.insertText("你好");
    await devtools.send("Input.imeSetComposition", { text: "ㄇㄚ", selectionStart: 2, selectionEnd: 2 });
    await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
    await devtools.send("Input.insertText", { text: "嗎" });
    await page.keyboard.press("Enter");
    await shows(page, ".said", "很好");
    assert.deepEqual(await page.locator(".said.person").allTextContents(), ["你好嗎"]);
    await press(page, "English");
    await shows(page, "#chat h2", "Chat");
  },
  { locale: "zh-TW" },
);
