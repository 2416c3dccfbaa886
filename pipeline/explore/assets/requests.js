// Asking the server. Every request names the state that the page shows, and is refused if that is past.

class Conflict extends Error {}
class Superseded extends Error {}

const STOPPED = "The explorer has stopped. Start it again, and open the new link.";
const latestAsked = new Map();

function tell(text, { isWarning = false } = {}) {
  report.isMistaken = false;
  byId("status").textContent = text;
  byId("status").className = isWarning ? "warning" : "";
}

async function ask(name, fields = {}) {
  const body = JSON.stringify({ stamp: report.stamp, ...fields });
  const response = await fetch(`api/${name}`, { method: "POST", body }).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (!response.ok) throw new (response.status === 409 ? Conflict : Error)(await response.text());
  return response.headers.get("Content-Type").includes("json") ? response.json() : response.arrayBuffer();
}

// Ask for one part of the page. The same question is asked once, and an answer that is overtaken is dropped.
async function askFor(part, name, fields) {
  const key = JSON.stringify([report.stamp, fields]);
  if (latestAsked.get(part)?.key !== key) latestAsked.set(part, { key, answer: ask(name, fields) });
  const asked = latestAsked.get(part);
  const answer = await asked.answer.catch((error) => {
    if (latestAsked.get(part) !== asked) throw new Superseded();
    asked.key = null;
    throw error;
  });
  if (latestAsked.get(part) !== asked) throw new Superseded();
  return answer;
}

function handleError(error) {
  if (error instanceof Conflict) followStore();
  else if (!(error instanceof Superseded)) {
    tell(error.message, { isWarning: true });
    report.isMistaken = true; // The message goes at the next step.
  }
}
