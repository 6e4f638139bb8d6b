// The Chat page's forms work without this file. It sends them in place, attaches files and shows news as it happens.
const $ = (selector, within = document) => within.querySelector(selector);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const pageAt = async (address) => parse(await (await fetch(address, { headers: { "Deputy-Refresh": "1" } })).text());
const newKey = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");

const chat = $(".chat"), lines = $("#lines"), composer = $("#composer"), text = $("#text"), note = $("#note"), doing = $("#doing");
const away = "The gateway cannot be reached. Trying again…";
const chosen = new Map(); // from a button in #chosen to its file
let waiting;

// show puts a line in its place. One that is older than all on the page is left to "Show earlier messages".
function show(line) {
  const old = document.getElementById(line.id), order = Number(line.dataset.order);
  if (line.classList.contains("gone")) {
    if (old?.contains(document.activeElement)) text.focus();
    return old?.remove();
  }
  if (old?.isEqualNode(line)) return;
  // What has just moved under the pointer must not take a press that was meant for something else.
  for (const button of line.querySelectorAll(".panel button")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), 700);
  }
  if (old) {
    const focused = old.contains(document.activeElement);
    old.replaceWith(line);
    if (focused) line.focus({ preventScroll: true });
  } else if (!$(".earlier") || order > Number(lines.firstElementChild?.dataset.order ?? 0)) {
    lines.insertBefore(line, [...lines.children].find((other) => Number(other.dataset.order) > order) ?? null);
  }
}

// follow keeps one request waiting for news, and none while the page is hidden.
async function follow() {
  for (let failures = 0; ; ) {
    while (document.hidden) await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    waiting = new AbortController();
    try {
      const query = new URLSearchParams({ with: chat.dataset.with, thread: chat.dataset.thread, since: lines.dataset.revision, ...(failures ? {} : { wait: 1 }) });
      const response = await fetch("/console/chat/news?" + query, { signal: waiting.signal, headers: { "Deputy-Refresh": "1" } });
      if (response.status === 401 || response.status === 404) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const news = $("#lines", parse(await response.text()));
      if ("full" in news.dataset || Number(news.dataset.revision) < Number(lines.dataset.revision)) return location.reload();
      [...news.children].forEach(show);
      lines.dataset.revision = news.dataset.revision;
      lines.toggleAttribute("data-working", "working" in news.dataset);
      failures = 0;
      if (note.textContent === away) note.textContent = "";
    } catch (error) {
      if (error.name === "AbortError") continue;
      if (++failures > 1) note.textContent = away;
      await pause(Math.min(500 * failures, 5000));
    }
  }
}

// post reports whether the gateway has committed a form. Sending one twice is harmless, so it tries for a while.
async function post(form, body) {
  note.textContent = "";
  for (let tries = 1; tries <= 8; await pause(500 * tries++)) {
    const response = await fetch(form.action, { method: "POST", body, headers: { "Deputy-CSRF": form.csrf.value } }).catch(() => null);
    if (response && response.status < 500) {
      const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
      note.textContent = plain ? await response.text() : "That did not work. Reload the page, and try again.";
      return response.ok;
    }
    note.textContent = away;
  }
  note.textContent = "The gateway has not answered. Please try again.";
  return false;
}

// The text stays in the box until it is committed, and keeps its key until it is changed.
async function compose() {
  if (composer.ariaBusy || (!text.value.trim() && !chosen.size)) return;
  const files = [...chosen.values()];
  if (files.length > 10 || files.reduce((sum, file) => sum + file.size, 0) > 20 * 2 ** 20) {
    note.textContent = "A message can have up to 10 files, of 20 MB together.";
    return;
  }
  const body = new FormData(composer), sent = text.value, subject = doing.firstChild, buttons = [...chosen.keys()];
  files.forEach((file) => body.append("files", file));
  composer.ariaBusy = "true";
  if (await post(composer, body)) {
    if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    buttons.forEach(drop);
    if (doing.firstChild === subject) doing.replaceChildren();
    composer.key.value = newKey();
    $(".scroller").scrollTop = 0;
  }
  composer.ariaBusy = null;
}

// begin shows the form of the page that a line's Reply, Edit or Forward leads to. The box keeps what was typed in it.
async function begin(link) {
  const form = $("#doing", await pageAt(link.href).catch(() => parse("")));
  note.textContent = form?.firstChild ? "" : "That did not work. Reload the page, and try again.";
  doing.replaceChildren(...(form?.childNodes ?? []));
  composer.key.value = newKey();
  const field = $("[autofocus]", doing) ?? text;
  field.focus();
  field.setSelectionRange?.(field.value.length, field.value.length);
}

function end() {
  doing.replaceChildren();
  composer.key.value = newKey();
  text.focus();
}

// finish sends an edit, which may be as long as any message, or a forward, which it follows to its chat.
async function finish(form) {
  if (form.ariaBusy) return;
  const body = new FormData(form), forward = body.has("from");
  form.ariaBusy = "true";
  if (await post(form, forward ? new URLSearchParams(body) : body)) {
    if (forward) location.assign("?" + new URLSearchParams({ with: body.get("with") }));
    else if (form.isConnected) end();
  }
  form.ariaBusy = null;
}

function drop(button) {
  chosen.delete(button);
  button.parentNode.remove();
}

function choose(files) {
  for (const file of files) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: file.name, ariaLabel: "Remove " + file.name });
    button.onclick = () => (drop(button), (composer.key.value = newKey()), text.focus());
    chosen.set(button, file);
    $("#chosen").appendChild(document.createElement("li")).append(button);
  }
  composer.key.value = newKey();
  text.focus();
}

async function showEarlier(event) {
  event.preventDefault();
  const link = event.target, page = await pageAt(link.href);
  lines.prepend(...[...$("#lines", page).children].filter((line) => !document.getElementById(line.id)));
  const next = $(".earlier", page);
  if (next) link.href = next.getAttribute("href");
  else link.remove();
}

if (chat) {
  chat.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target === composer) return compose();
    if (doing.contains(event.target)) return finish(event.target);
    const body = new URLSearchParams(new FormData(event.target, event.submitter));
    if (body.has("key")) body.set("key", newKey()), text.focus();
    post(event.target, body);
  });
  text.addEventListener("input", () => (composer.key.value = newKey()));
  // The Enter that picks a word in an input method is no keypress. A phone's keyboard has no Shift+Enter.
  chat.addEventListener("keypress", (event) => {
    if (!event.target.matches("textarea") || event.key !== "Enter" || event.shiftKey || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  });
  chat.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape" && doing.firstChild) end();
    if (event.key === "ArrowUp" && event.target === text && !text.value) [...chat.querySelectorAll("[data-do=edit]")].at(-1)?.click();
  });
  chat.addEventListener("click", (event) => {
    const link = event.target.closest("[data-do], .cancel");
    if (!link) return;
    event.preventDefault();
    link.dataset.do ? begin(link) : end();
  });
  if ($("#call")) {
    $("#call").hidden = false;
    $("#call").onclick = ({ target }) => {
      if (!text.value.startsWith(target.value)) text.value = target.value + text.value;
      composer.key.value = newKey();
      text.focus();
    };
  }
  text.addEventListener("paste", (event) => {
    if (event.clipboardData.types.includes("text/plain")) return;
    choose(event.clipboardData.files);
  });
  chat.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  chat.addEventListener("drop", (event) => event.dataTransfer.files.length && (event.preventDefault(), choose(event.dataTransfer.files)));
  $("#attach").hidden = false;
  $("#attach").onclick = () => $("#picker").click();
  $("#picker").onchange = (event) => (choose(event.target.files), (event.target.value = ""));
  $(".earlier")?.addEventListener("click", showEarlier);
  document.addEventListener("visibilitychange", () => document.hidden && waiting?.abort());
  follow();
}
