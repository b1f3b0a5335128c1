// Joins the versions of a recording into one player, with buttons that switch version while it plays.
document.addEventListener("DOMContentLoaded", () => {
  // Seeking needs Range requests, which simple servers lack, so the whole file is fetched into memory.
  async function loadAudio(audio) {
    audio.preload = "auto";
    if (location.protocol === "file:") return;
    const url = audio.src;
    audio.removeAttribute("src");
    try {
      const response = await fetch(url);
      audio.src = response.ok ? URL.createObjectURL(await response.blob()) : url;
    } catch {
      audio.src = url;
    }
  }

  for (const players of document.querySelectorAll(".players")) {
    const buttons = document.createElement("div");
    buttons.className = "switch";
    buttons.setAttribute("role", "group");
    buttons.setAttribute("aria-label", "Version to play");

    const versions = [...players.querySelectorAll(".version")].map((box) => {
      const button = document.createElement("button");
      button.type = "button";
      button.append(box.querySelector("span"));
      buttons.append(button);
      const audio = box.querySelector("audio");
      return { box, button, audio, loaded: loadAudio(audio) };
    });
    let current = versions[0];
    let requested = current;

    const selectVersion = async (chosen) => {
      requested = chosen;
      // The current version continues until the requested one can take over at the same position.
      if (chosen !== current) await chosen.loaded;
      if (chosen !== requested) return;
      if (chosen !== current) {
        const isPlaying = !current.audio.paused;
        chosen.audio.currentTime = current.audio.ended ? 0 : current.audio.currentTime;
        chosen.audio.volume = current.audio.volume;
        chosen.audio.muted = current.audio.muted;
        current.audio.pause();
        // play() is rejected when the next switch pauses it before it has started.
        if (isPlaying) chosen.audio.play().catch(() => {});
        current = chosen;
      }
      for (const version of versions) {
        version.box.hidden = version !== chosen;
        version.button.setAttribute("aria-pressed", version === chosen);
      }
    };
    for (const version of versions) version.button.addEventListener("click", () => selectVersion(version));
    selectVersion(current);
    players.prepend(buttons);
  }
});
