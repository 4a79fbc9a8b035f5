// Ticked runs stay ticked through searching, sorting and paging.
const ticked = new Set();
const boxes = () => [...document.querySelectorAll("[data-id]")];
const untick = document.getElementById("untick");

function show() {
  for (const box of boxes()) box.checked = ticked.has(box.dataset.id);
  for (const button of document.querySelectorAll("[data-needs]")) button.disabled = ticked.size < button.dataset.needs;
  Object.assign(untick, { hidden: !ticked.size, textContent: `Untick ${ticked.size}` });
  document.querySelector("#delete h2").textContent = `Delete ${ticked.size} ticked run${ticked.size === 1 ? "" : "s"}?`;
  const fields = [...ticked].map((value) => Object.assign(document.createElement("input"), { type: "hidden", name: "id", value }));
  document.getElementById("ticked").replaceChildren(...fields);
}

document.addEventListener("change", ({ target }) => {
  const changed = boxes().filter((box) => box === target || target.id === "tick-all");
  for (const { dataset } of changed) ticked[target.checked ? "add" : "delete"](dataset.id);
  show();
});
untick.addEventListener("click", () => {
  ticked.clear();
  show();
});
document.addEventListener("htmx:afterSettle", show);
addEventListener("pageshow", show);
show();
