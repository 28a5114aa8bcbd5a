export const byId = (id) => document.getElementById(id);

// A GET, or with a body a POST. A failure is shown on the page, and gives undefined.
export async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const trouble = byId("trouble");
  try {
    const response = await fetch(path, options);
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    trouble.hidden = true;
    return answer;
  } catch (error) {
    trouble.textContent = `That did not work, and nothing was saved: ${error.message}`;
    trouble.hidden = false;
  }
}

// Input can come faster than the server answers, so each action waits for the one before.
let queue = Promise.resolve();
export const inTurn = (action) => (queue = queue.then(action));
