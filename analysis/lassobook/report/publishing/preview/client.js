// Reloads the page after each successful build, and shows the build's error and warnings above it.
(() => {
  const pageBuild = document.currentScript.dataset.build;
  const RETRY_MILLISECONDS = 1000;

  function showMessages({ error, warnings }) {
    document.getElementById("lassobook-messages")?.remove();
    const lines = error ? [`error: ${error}`] : warnings.map((warning) => `warning: ${warning}`);
    if (lines.length === 0) return;
    const panel = document.createElement("pre");
    panel.id = "lassobook-messages";
    panel.className = "tex2jax_ignore mathjax_ignore";
    panel.setAttribute("role", "alert");
    panel.textContent = lines.join("\n");
    panel.style.cssText = `position: fixed; inset: auto 0 0; z-index: 10000; max-height: 50vh; margin: 0;
      padding: 1em; overflow: auto; white-space: pre-wrap; color: #fff; border-radius: 0;
      background: ${error ? "#8b1a1a" : "#6b4e00"}`;
    document.body.append(panel);
  }

  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  async function pollStatus() {
    let query = "";
    for (;;) {
      try {
        // A hidden tab holds no request open, since a browser allows only six connections to one server.
        const status = await (await fetch(`/_lassobook/status${document.hidden ? "" : query}`)).json();
        if (status.build !== pageBuild && !status.error) return location.reload();
        showMessages(status);
        query = `?after=${status.build}`;
        if (document.hidden) await sleep(RETRY_MILLISECONDS);
      } catch {
        await sleep(RETRY_MILLISECONDS);
      }
    }
  }

  pollStatus();
})();
