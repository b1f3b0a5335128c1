// The λ slider of Task 4: draws one precomputed fit of the path at a time.
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const MARGIN = { left: 44, right: 12, top: 10, bottom: 38 };

  const MARKUP = `
    <div class="path-slider-control">
      <label for="path-slider-input">Try another λ</label>
      <input id="path-slider-input" type="range" min="0" step="1" autocomplete="off">
      <output for="path-slider-input"></output>
    </div>
    <div class="path-slider-legend">
      <span>○ Data</span>
      <span><span class="mark-fitted">×</span> Reconstruction</span>
      <span><span class="mark-curve">━</span> Interpolated reconstruction</span>
      <span>┊ True frequency</span>
    </div>
    <svg class="path-slider-plot" role="img" height="220" aria-label="Data and reconstruction"></svg>
    <svg class="path-slider-plot" role="img" height="150" aria-label="Selected frequencies"></svg>`;

  function appendElement(svg, tag, attributes, text = "") {
    const element = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    svg.append(element);
  }

  const appendPath = (svg, name, pieces) => appendElement(svg, "path", { class: name, d: pieces.join(" ") });

  function computeTicks(low, high) {
    const minimumStep = (high - low) / 6;
    const power = 10 ** Math.floor(Math.log10(minimumStep));
    const step = [1, 2, 5, 10].find((factor) => factor * power >= minimumStep) * power;
    const first = Math.ceil(low / step);
    const length = Math.floor(high / step + 1e-9) - first + 1;
    return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(6)));
  }

  // Drawn in pixels, not scaled, so that the text stays legible at any width. Returns both scales.
  function drawAxes(svg, [x0, x1], [y0, y1], xLabel, yLabel) {
    svg.replaceChildren();
    const { left, top } = MARGIN;
    const right = svg.clientWidth - MARGIN.right;
    const bottom = svg.clientHeight - MARGIN.bottom;
    const x = (value) => left + ((value - x0) / (x1 - x0)) * (right - left);
    const y = (value) => bottom - ((value - y0) / (y1 - y0)) * (bottom - top);
    const lines = [`M${left} ${top}V${bottom}H${right}`];
    for (const tick of computeTicks(x0, x1)) {
      lines.push(`M${x(tick)} ${bottom}v4`);
      appendElement(svg, "text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, tick);
    }
    for (const tick of computeTicks(y0, y1)) {
      lines.push(`M${left} ${y(tick)}h-4`);
      appendElement(svg, "text", { x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, String(tick).replace("-", "−"));
    }
    appendPath(svg, "axes", lines);
    appendElement(svg, "text", { x: (left + right) / 2, y: bottom + 32, "text-anchor": "middle" }, xLabel);
    const rotation = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
    appendElement(svg, "text", { transform: rotation, "text-anchor": "middle" }, yLabel);
    return [x, y];
  }

  function drawReconstruction(svg, path, fit) {
    const limit = 1.15 * Math.max(...path.t.map(Math.abs));
    const [x, y] = drawAxes(svg, [path.n[0] - 1, path.n.at(-1) + 1], [-limit, limit], "Time n (samples)", "Amplitude");
    const formatCircle = (n, i) => `M${x(n) - 3.5} ${y(path.t[i])}a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0`;
    const formatCross = (n, i) => `M${x(n) - 2.5} ${y(fit.fitted[i]) - 2.5}l5 5m0 -5l-5 5`;
    appendPath(svg, "curve", path.ninterp.map((n, i) => `${i ? "L" : "M"}${x(n)} ${y(fit.curve[i])}`));
    appendPath(svg, "data", path.n.map(formatCircle));
    appendPath(svg, "fitted", path.n.map(formatCross));
  }

  function drawWeights(svg, path, fit) {
    const top = 1.05 * Math.max(...path.fits.flatMap((each) => each.sizes));
    const [x, y] = drawAxes(svg, [0, 0.5], [0, top], "Frequency (cycles per sample)", "Weight magnitude");
    const formatStem = (frequency, i) => `M${x(frequency)} ${y(0)}V${y(fit.sizes[i])}m-2.5 0h5`;
    appendPath(svg, "tones", path.tones.map((frequency) => `M${x(frequency)} ${y(0)}V${y(top)}`));
    appendPath(svg, "stems", fit.frequencies.map(formatStem));
  }

  function initializeSlider(widget) {
    const path = JSON.parse(widget.querySelector('script[type="application/json"]').textContent);
    widget.insertAdjacentHTML("beforeend", MARKUP);
    const slider = widget.querySelector("input");
    const [reconstruction, weights] = widget.querySelectorAll("svg");
    slider.max = path.fits.length - 1;
    slider.value = path.start;

    function drawFit() {
      const fit = path.fits[slider.value];
      const count = fit.sizes.length;
      const summary = `λ = ${Number(fit.lambda.toPrecision(3))}: ${count} non-zero${count === 1 ? "" : "s"}`;
      widget.querySelector("output").textContent = summary;
      slider.setAttribute("aria-valuetext", summary);
      drawReconstruction(reconstruction, path, fit);
      drawWeights(weights, path, fit);
    }

    slider.addEventListener("input", drawFit);
    new ResizeObserver(drawFit).observe(widget);
    // A browser may restore the value of the input after Back, without an input event.
    addEventListener("pageshow", () => setTimeout(drawFit));
    drawFit();
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll('[data-widget="path-slider"]').forEach(initializeSlider);
  });
})();
