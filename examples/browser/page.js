const table = document.querySelector("table");
const status = document.querySelector("#status");

document.querySelector("#isolation").textContent = crossOriginIsolated
  ? "This page is cross-origin isolated, so workers can share its memory."
  : "This page is not cross-origin isolated, so it computes on one thread.";

function addRow({ title, isa, threads, speed, hash, nativeHash }) {
  const row = table.tBodies[0].insertRow();
  for (const text of [title, isa, threads, speed, hash, nativeHash]) row.insertCell().append(text);
  row.className = hash === nativeHash ? "same" : "different";
}

function finish(text) {
  status.textContent = text;
  table.setAttribute("aria-busy", "false");
}

const worker = new Worker("compute.js", { type: "module" });
worker.onerror = (event) => finish(`Failed: ${event.message ?? "compute.js did not load"}`);
worker.onmessage = ({ data }) => {
  if (data) addRow(data);
  else if (table.querySelector(".different"))
    finish("MISMATCH: a hash differs from the native one.");
  else finish("The same bits as the native library.");
};
