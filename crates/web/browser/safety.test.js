import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

import { follow, press, scenario, shows, writer } from "./support/browser.js";

const NAME = `<img src=x onerror=alert(1)>"'&#?%41.md`;

async function assertInert(page) {
  assert.equal(await page.locator("main :is(img, script, iframe, style, [onerror], [href^=javascript])").count(), 0);
}

scenario("hostile text in a file name and in a model's reply stays text", async ({ page, server, model }) => {
  const reply = `<script>alert(1)</script>\n\n![pixel](${model.url}/pixel.png) [click](javascript:alert(1)) <img src=x onerror=alert(1)></textarea>`;
  model.on("DESCRIBE", { text: reply });
  model.on("WRITE", reply);
  const describe = { type: "agent", name: "describe", prompt: "DESCRIBE", attach: ["{item}"], tools: [], outputs: { text: "str" } };
  const steps = [
    { type: "map", name: "each", over: "uploads/*", do: [describe] },
    { type: "gate", name: "rows", title: "Rows?", summary_from: "{steps.each.outputs}" },
    writer("report", "WRITE"),
    { type: "gate", name: "text", title: "Text?", summary_from: "report.md" },
  ];
  const item = await server.item("plain", { ".workflows/w.json": { steps } }, NAME);
  await page.goto(item.page);
  await page.getByLabel("Choose files").setInputFiles({ name: NAME, mimeType: "text/markdown", buffer: Buffer.from(reply) });
  await page.locator("#files a", { hasText: NAME }).click();
  await shows(page, "#viewer", "<script>alert(1)</script>");
  await assertInert(page);

  await page.goto(await item.start());
  assert.equal(await page.getByLabel(`text: uploads/${NAME}`).inputValue(), reply);
  await assertInert(page);
  await press(page, "Approve");
  await shows(page, ".asking .prose", "<img src=x onerror=alert(1)>");
  await assertInert(page);
  await follow(page, "Files and chat");
  await shows(page, "#chat", "<script>alert(1)</script>");
  await assertInert(page);
});

scenario("uploaded HTML and SVG are shown as source and downloaded, never run", async ({ page, server }) => {
  const files = { "a.html": "<script>alert(1)</script>", "a.svg": '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>' };
  const item = await server.item("plain", files);
  for (const [name, source] of Object.entries(files)) {
    await page.goto(`${item.page}?path=${name}`);
    await shows(page, "#viewer pre", source);
    const headers = (await page.request.get(`${item.page}/download?path=${name}`)).headers();
    assert.match(headers["content-disposition"], /^attachment/);
    assert.match(headers["content-security-policy"], /^sandbox/);
    assert.equal(headers["content-type"], "application/octet-stream");
  }
});

scenario("a page on another port can make no change", async ({ page, server }) => {
  const item = await server.item("plain", { "a.txt": "safe" });
  const form = `<form method=post action="${item.page}/remove"><input name=path value=a.txt><button>Win</button></form>`;
  const elsewhere = createServer((_, response) => response.writeHead(200, { "Content-Type": "text/html" }).end(form)).unref();
  await once(elsewhere.listen(0, "127.0.0.1"), "listening");
  const tab = await page.context().newPage();
  await tab.goto(`http://127.0.0.1:${elsewhere.address().port}`);
  await press(tab, "Win");
  await shows(tab, "#reason", "did not come from one of Cairn's own pages");
  assert.equal(await item.read("a.txt"), "safe");
});

scenario("the cookie is out of scripts' reach, and a member sees only what is shared", async ({ page, server }) => {
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, page.url()], [true, "Lax", `${server.origin}/ui/`]);
  const item = await server.item("plain", {}, "Payroll");
  await follow(page, "Settings");
  await page.getByLabel("New member").fill("reviewer");
  await press(page, "Add");
  const token = await page.locator("#issued pre").textContent();

  const member = await page.context().browser().newPage();
  await member.goto(item.page);
  await member.getByLabel("Token").fill(token);
  await press(member, "Sign in");
  await shows(member, "#items", "Create your first");
  assert.equal((await member.goto(item.page)).status(), 404);
  await page.goto(`${item.page}/settings`);
  await press(page, "Add");
  await shows(page, "#members li", "reviewer");
  assert.equal((await member.goto(item.page)).status(), 200);
  await page.goto(`${server.origin}/ui/settings`);
  await press(page, "Disable");
  await shows(page, "#users", "Disabled");
  assert.equal((await member.goto(item.page)).status(), 401);
});
