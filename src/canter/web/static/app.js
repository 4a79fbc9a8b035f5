// The little that HTML and htmx do not do by themselves.
const all = (selector) => [...document.querySelectorAll(selector)];
const on = (type, listener) => document.addEventListener(type, listener);

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  document.cookie = `canter_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

on("click", ({ target }) => all(".menu[open]").forEach((menu) => (menu.open = menu.contains(target) && !target.closest("a"))));
on("keydown", ({ key }) => {
  for (const menu of key === "Escape" ? all(".menu[open]") : []) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

on("click", ({ target }) => {
  if (target.dataset.opens) {
    document.getElementById(target.dataset.opens).showModal();
    document.activeElement.select?.();
  }
  if ("closes" in target.dataset) target.closest("dialog").close();
});
on("change", ({ target }) => {
  if (target.id === "folder" && target.files.length) target.form.elements.name.value ||= target.files[0].webkitRelativePath.split("/")[0];
});

on("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.status === 404) location.reload(); // what was being watched has been deleted
  else if (xhr.status) document.getElementById("offline").hidden = xhr.status < 500;
});
on("htmx:sendError", () => (document.getElementById("offline").hidden = false));
// A tab that nobody sees asks for nothing.
on("htmx:beforeRequest", (event) => document.hidden && event.preventDefault());

if (!matchMedia("(prefers-reduced-motion)").matches) all("video[data-plays]").forEach((video) => video.play().catch(() => {}));
document.querySelector("[aria-invalid=true]")?.focus();
