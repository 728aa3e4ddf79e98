// The server renders every page. This script keeps a page current, and sends its forms without leaving it, so that a
// refusal loses nothing that was typed. Pages ask for each behaviour with a `data-` attribute.

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
/** @typedef {{ file: File, path: string }} Upload */

/** Another site cannot send this header, and the server changes nothing without it. */
const OWN_REQUEST = { "Cairn-Request": "1" };
const LONGEST_RETRY = 5000;

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
function all(root, selector, type) {
  return [...root.querySelectorAll(selector)].flatMap((element) => (element instanceof type ? [element] : []));
}

/** @param {unknown} target @returns {target is Control} */
function isControl(target) {
  return [HTMLInputElement, HTMLSelectElement, HTMLTextAreaElement].some((type) => target instanceof type);
}

/** Shows a message at the foot of the window, or none. @param {string} message */
function tell(message) {
  for (const toast of all(document, "#toast", HTMLElement)) toast.textContent = message;
}

/** @param {string} markup */
function parse(markup) {
  return new DOMParser().parseFromString(markup, "text/html");
}

// Live updates

let shownVersion = "";
let latestRequest = 0;
let failures = 0;
let timer = 0;

/**
 * Makes `shown` like `fresh`, keeping the nodes that both have, and with them focus, selection, scrolling and typing.
 * @param {Node} shown
 * @param {Node} fresh
 */
function morph(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.hasAttribute("data-keep")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const identity = (/** @type {Node} */ node) => `${node.nodeName}#${node instanceof Element ? node.getAttribute("id") : ""}`;
  const spare = Map.groupBy([...shown.childNodes], identity);
  const pairs = [...fresh.childNodes].map((child) => ({ child, twin: spare.get(identity(child))?.shift() }));
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = shown.firstChild;
  for (const { child, twin } of pairs) {
    if (twin === next) next = twin.nextSibling;
    else shown.insertBefore(twin ?? child, next);
    if (twin) morph(twin, child);
  }
}

/** A page is a whole state, never a change, so the first answer after a lost connection makes up for all that was missed. */
async function refresh() {
  const request = ++latestRequest;
  try {
    const response = await fetch(location.href, { headers: { "If-None-Match": shownVersion }, cache: "no-store" });
    if (response.status >= 500) throw new Error(response.statusText);
    const markup = await response.text();
    if (request !== latestRequest) return;
    if (failures > 0) tell("");
    failures = 0;
    if (response.status !== 304) {
      const page = parse(markup);
      const [shown, fresh] = [document.querySelector("main"), page.querySelector("main")];
      shownVersion = response.headers.get("ETag") ?? "";
      document.title = page.title;
      localiseTimes(page);
      if (shown && fresh) morph(shown, fresh);
      restoreDrafts();
    }
  } catch {
    failures += 1;
    tell(document.body.dataset.offline ?? "");
  }
  schedule();
}

function schedule() {
  clearTimeout(timer);
  const interval = Number(document.querySelector("main")?.dataset.refresh);
  if (!interval || document.hidden) return;
  timer = setTimeout(refresh, failures > 0 ? Math.min(failures * 1000, LONGEST_RETRY) : interval);
}

/** @param {Document} page */
function localiseTimes(page) {
  for (const time of all(page, "time[datetime]", HTMLTimeElement)) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    time.title = moment.toLocaleString(page.documentElement.lang);
    time.textContent = moment.toLocaleString(page.documentElement.lang, {
      dateStyle: isToday ? undefined : "medium",
      timeStyle: time.hasAttribute("data-seconds") ? "medium" : "short",
    });
  }
}

// Drafts: a reviewer's ticks and corrections last while they turn pages and open source files.

/** @param {HTMLFormElement} form @returns {Record<string, string>} */
function draftOf(form) {
  return form.dataset.draft ? JSON.parse(sessionStorage.getItem(form.dataset.draft) ?? "{}") : {};
}

/** @param {Control} control */
function remember(control) {
  const { form, dataset } = control;
  if (!form?.dataset.draft || !dataset.entry) return;
  const value = control instanceof HTMLInputElement ? String(control.checked) : control.value;
  const draft = draftOf(form);
  if (control.classList.toggle("altered", value !== dataset.original)) draft[dataset.entry] = value;
  else delete draft[dataset.entry];
  sessionStorage.setItem(form.dataset.draft, JSON.stringify(draft));
}

function restoreDrafts() {
  for (const form of all(document, "form[data-draft]", HTMLFormElement)) {
    const draft = draftOf(form);
    for (const control of [...form.elements].filter(isControl)) {
      const value = draft[control.dataset.entry ?? ""];
      if (value === undefined) continue;
      control.classList.add("altered");
      if (control instanceof HTMLInputElement) control.checked = value === "true";
      else if (control.value !== value) control.value = value;
    }
  }
}

// Changes

/** Gives the answer, or else shows why there is none. @param {string} address @param {BodyInit} body */
async function post(address, body) {
  const response = await fetch(address, { method: "POST", headers: OWN_REQUEST, body }).catch(() => undefined);
  if (response?.ok) return response;
  const refusal = response && (await response.text());
  tell(refusal ? (parse(refusal).querySelector("#reason")?.textContent ?? refusal) : (document.body.dataset.unsent ?? ""));
  return undefined;
}

/** Puts each element of an answer in place of the one with its id. @param {string} markup */
function place(markup) {
  for (const part of [...parse(markup).body.children]) document.getElementById(part.id)?.replaceWith(part);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [submitter] */
function fieldsOf(form, submitter) {
  const fields = [...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]);
  return new URLSearchParams([...fields, ...Object.entries(draftOf(form))]);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter */
async function submit(form, submitter) {
  const question = submitter?.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  tell("");
  form.ariaBusy = "true";
  const response = await post(submitter?.getAttribute("formaction") ?? form.action, fieldsOf(form, submitter));
  const destination = response?.headers.get("Cairn-Location");
  if (response) {
    sessionStorage.removeItem(form.dataset.draft ?? "");
    form.reset();
  }
  if (destination) return location.assign(destination);
  if (response?.headers.has("Cairn-Reload")) return location.reload();
  place((await response?.text()) ?? "");
  if (response || document.querySelector("main[data-refresh]")) await refresh();
  form.ariaBusy = null;
}

let checkTimer = 0;

/** Asks for the problems of a definition, once typing rests. @param {Control} control */
function checkSoon({ form }) {
  const address = form?.dataset.check;
  if (!address) return;
  clearTimeout(checkTimer);
  const mine = setTimeout(async () => {
    const markup = await (await post(address, fieldsOf(form)))?.text();
    if (markup && mine === checkTimer) place(markup);
  }, 250);
  checkTimer = mine;
}

/** @param {HTMLTextAreaElement} editor @param {number} line */
function selectLine(editor, line) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  document.querySelector(`#gutter > :nth-child(${line})`)?.scrollIntoView({ block: "center" });
}

// Uploads

/** @param {FileSystemEntry} entry @returns {Promise<Upload[]>} */
async function filesBeneath(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Upload[][]} */
  const found = [];
  for (;;) {
    // A folder is read a batch at a time, and an empty batch is its end.
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return found.flat();
    found.push(...(await Promise.all(batch.map(filesBeneath))));
  }
}

/** @param {HTMLElement} target @param {Upload[]} uploads */
async function upload(target, uploads) {
  const body = new FormData();
  for (const { file, path } of uploads) body.append(encodeURIComponent(path), file);
  tell(document.body.dataset.uploading ?? "");
  const response = await post(target.dataset.upload ?? "", body);
  if (!response) return;
  tell("");
  /** @type {string[]} */
  const paths = await response.json();
  for (const box of all(target, "textarea", HTMLTextAreaElement)) {
    box.value = `${[box.value.trimEnd(), ...paths.map((path) => `\`${path}\``)].join(" ").trimStart()} `;
    box.focus();
  }
  await refresh();
}

/** @param {Event} event */
function uploadTarget({ target }) {
  const nearest = target instanceof Element ? target.closest("[data-upload]") : null;
  const found = nearest ?? document.querySelector("[data-upload]");
  return found instanceof HTMLElement ? found : undefined;
}

// Wiring

document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement) || event.target.method !== "post") return;
  event.preventDefault();
  void submit(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (!isControl(target)) return;
  remember(target);
  checkSoon(target);
});

document.addEventListener("change", async (event) => {
  const [input, target] = [event.target, uploadTarget(event)];
  if (!(input instanceof HTMLInputElement && input.files?.length && target)) return;
  await upload(target, [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
  input.value = "";
});

document.addEventListener("keydown", (event) => {
  const box = event.target;
  // Enter also picks a candidate in an input method. Safari ends the composition first, and marks the key with 229.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Escape") tell("");
  if (!(box instanceof HTMLTextAreaElement)) return;
  const sends = event.key === "Enter" && !event.shiftKey && box.hasAttribute("data-enter-sends");
  const saves = event.key === "s" && (event.ctrlKey || event.metaKey) && box.id === "editor";
  if (!sends && !saves) return;
  event.preventDefault();
  box.form?.querySelector("button.primary")?.closest("button")?.click();
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.id === "toast") tell("");
  const line = Number(target.closest("[data-line]")?.getAttribute("data-line"));
  if (line) for (const editor of all(document, "#editor", HTMLTextAreaElement)) selectLine(editor, line);
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files") || !uploadTarget(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});

document.addEventListener("dragleave", ({ relatedTarget }) => {
  if (!relatedTarget) document.body.classList.remove("dragging");
});

document.addEventListener("drop", async (event) => {
  const target = uploadTarget(event);
  if (!event.dataTransfer?.types.includes("Files") || !target) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  const dropped = [...event.dataTransfer.items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry) return filesBeneath(entry);
    return file ? [{ file, path: file.name }] : [];
  });
  await upload(target, (await Promise.all(dropped)).flat());
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.querySelector("main[data-refresh]")) void refresh();
});

addEventListener("beforeunload", (event) => {
  if (all(document, "#editor", HTMLTextAreaElement).some((box) => box.value !== box.defaultValue)) event.preventDefault();
});

// A page that the Back button restores may still be marked as sending.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  schedule();
});

localiseTimes(document);
restoreDrafts();
document.body.classList.add("ready");
