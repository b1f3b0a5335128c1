// The explorer of Appendix D: state evolution for the ℓ1 norm, for k entries of 1 among n.
// The formulas are those of lassobook.theory.predict_sparse_error and Sparse.least_distance.
(() => {
  const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
  const MARGIN = { left: 52, right: 16, top: 10, bottom: 38 };
  const UNIT_GRID = Array.from({ length: 161 }, (_, index) => index / 160);
  const MAX_THRESHOLD = 12; // in units of the effective noise; practically no entry exceeds it
  const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

  const MARKUP = `
    <div class="explorer-controls">
      <label for="explorer-k">Non-zeros <i>k</i></label>
      <input id="explorer-k" type="range" min="1" step="1"><span aria-hidden="true"></span>
      <label for="explorer-m">Measurements <i>m</i></label>
      <input id="explorer-m" type="range" min="1" step="1"><span aria-hidden="true"></span>
      <label for="explorer-sigma">Noise level σ</label>
      <input id="explorer-sigma" type="range" min="-2" max="1.5" step="0.1" value="-1"><span aria-hidden="true"></span>
    </div>
    <output class="explorer-result" for="explorer-k explorer-m explorer-sigma"></output>
    <div class="explorer-plots">
      <svg role="img" height="230" aria-label="The phase boundary against k, and the chosen k and m"></svg>
      <svg role="img" height="230" aria-label="The predicted error against m, and the chosen m"></svg>
    </div>
    <div class="explorer-legend">
      <span><span class="explorer-mark-boundary">━</span> Phase boundary</span>
      <span><span class="explorer-mark-error">━</span> Error at this σ</span>
      <span>╌ Small-noise formula</span>
      <span>● Your choice</span>
    </div>`;

  const computeDensity = (z) => Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);

  // The normal upper tail Q(z): a power series near 0, and the continued fraction of Mills' ratio elsewhere.
  function computeTail(z) {
    if (z < 0) return 1 - computeTail(-z);
    let value = z;
    if (z < 3) {
      for (let term = z, index = 3; term > 1e-16; index += 2) value += term *= (z * z) / index;
      return 0.5 - computeDensity(z) * value;
    }
    for (let index = 40; index > 0; index--) value = z + index / value;
    return computeDensity(z) / value;
  }

  // The mean squared error of soft thresholding at `threshold`, for one entry in noise of variance 1.
  function computeEntryRisk(amplitude, threshold) {
    const [below, above] = [threshold - amplitude, threshold + amplitude];
    return (
      (1 + threshold ** 2) * (computeTail(below) + computeTail(above)) +
      amplitude ** 2 * (computeTail(-below) - computeTail(above)) -
      below * computeDensity(above) -
      above * computeDensity(below)
    );
  }

  // Golden-section search. Ties move left, because the risk is flat at large thresholds.
  function findBestThreshold(computeRisk) {
    let [lower, upper] = [0, MAX_THRESHOLD];
    let [left, right] = [upper - GOLDEN_RATIO * upper, GOLDEN_RATIO * upper];
    let [leftRisk, rightRisk] = [computeRisk(left), computeRisk(right)];
    while (upper - lower > 1e-6) {
      if (leftRisk <= rightRisk) {
        [upper, right, rightRisk] = [right, left, leftRisk];
        leftRisk = computeRisk((left = upper - GOLDEN_RATIO * (upper - lower)));
      } else {
        [lower, left, leftRisk] = [left, right, rightRisk];
        rightRisk = computeRisk((right = lower + GOLDEN_RATIO * (upper - lower)));
      }
    }
    return { threshold: left, risk: leftRisk };
  }

  const computeMinDistance = (n, k) =>
    findBestThreshold((threshold) => k * (1 + threshold ** 2) + (n - k) * computeEntryRisk(0, threshold)).risk;

  // State evolution at the effective noise ν and its best threshold. Each ν determines m = σ²/ν² + risk.
  function evaluateState({ n, k, sigma }, noise) {
    const { threshold, risk } = findBestThreshold(
      (candidate) => k * computeEntryRisk(1 / noise, candidate) + (n - k) * computeEntryRisk(0, candidate),
    );
    const m = (sigma / noise) ** 2 + risk;
    const supportFraction = computeTail(threshold - 1 / noise) + computeTail(threshold + 1 / noise);
    const df = k * supportFraction + 2 * (n - k) * computeTail(threshold);
    return { noise, m, error: (noise / sigma) ** 2 * risk, penalty: threshold * noise * (m - df) };
  }

  // Bisection in ν, between the values for an error of 0 and for an estimate of 0.
  function solveState(settings, m) {
    let [lower, upper] = [settings.sigma / Math.sqrt(m), Math.sqrt((settings.sigma ** 2 + settings.k) / m)];
    while (upper / lower > 1 + 1e-7) {
      const middle = Math.sqrt(lower * upper);
      if (evaluateState(settings, middle).m > m) lower = middle;
      else upper = middle;
    }
    return evaluateState(settings, upper);
  }

  function appendElement(svg, tag, attributes, text = "") {
    const element = document.createElementNS(SVG_NAMESPACE, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    svg.append(element);
  }

  function formatNumber(value) {
    const rounded = Number(value.toPrecision(3));
    return rounded >= 1e4 || rounded < 1e-3 ? rounded.toExponential().replace("+", "") : String(rounded);
  }

  function listLinearTicks(maximum) {
    const power = 10 ** Math.floor(Math.log10(maximum / 5));
    const step = power * [1, 2, 5, 10].find((factor) => maximum / (factor * power) <= 5);
    return Array.from({ length: Math.floor(maximum / step) + 1 }, (_, index) => [index * step, index * step]);
  }

  // Draws in pixels, so that text stays legible at any width. Returns the map from a data point to pixels.
  function drawAxes(svg, xAxis, yAxis) {
    svg.replaceChildren();
    const { left, top } = MARGIN;
    const [right, bottom] = [svg.clientWidth - MARGIN.right, svg.clientHeight - MARGIN.bottom];
    const scale = (axis, start, end) => (value) => start + ((value - axis.min) / (axis.max - axis.min)) * (end - start);
    const [x, y] = [scale(xAxis, left, right), scale(yAxis, bottom, top)];
    let lines = `M${left} ${top}V${bottom}H${right}`;
    for (const [value, label] of xAxis.ticks) {
      lines += `M${x(value)} ${bottom}v4`;
      appendElement(svg, "text", { x: x(value), y: bottom + 16, "text-anchor": "middle" }, label);
    }
    for (const [value, label] of yAxis.ticks) {
      lines += `M${left} ${y(value)}h-4`;
      appendElement(svg, "text", { x: left - 7, y: y(value) + 4, "text-anchor": "end" }, label);
    }
    appendElement(svg, "path", { d: lines });
    appendElement(svg, "text", { x: (left + right) / 2, y: bottom + 32, "text-anchor": "middle" }, xAxis.label);
    const rotation = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
    appendElement(svg, "text", { transform: rotation, "text-anchor": "middle" }, yAxis.label);
    return ([xValue, yValue]) => [x(xValue), y(yValue)];
  }

  function drawCurve(svg, className, pixels) {
    if (pixels.length) appendElement(svg, "path", { class: className, d: `M${pixels.join("L")}` });
  }

  const drawMarker = (svg, [cx, cy]) => appendElement(svg, "circle", { cx, cy, r: 4.5 });
  const makeLinearAxis = (max, label) => ({ min: 0, max, label, ticks: listLinearTicks(max) });

  function drawPhaseDiagram(svg, { n, k, m, maxM }) {
    const toPixels = drawAxes(svg, makeLinearAxis(n, "Non-zeros k"), makeLinearAxis(maxM, "Measurements m"));
    const boundary = UNIT_GRID.map((position) => n * position ** 2).map((count) => [count, computeMinDistance(n, count)]);
    drawCurve(svg, "explorer-failure", [...boundary, [n, 0]].map(toPixels));
    drawCurve(svg, "explorer-boundary", boundary.map(toPixels));
    for (const [text, point] of [["Recovery", [0.04 * n, 0.92 * maxM]], ["Failure", [0.6 * n, 0.3 * n]]]) {
      const [x, y] = toPixels(point);
      appendElement(svg, "text", { x, y }, text);
    }
    drawMarker(svg, toPixels([k, m]));
  }

  function drawErrorCurve(svg, settings, boundary, chosen) {
    const { maxM } = settings;
    const [first, last] = [solveState(settings, 1).noise, solveState(settings, maxM).noise];
    const states = UNIT_GRID.map((position) => evaluateState(settings, first * (last / first) ** position));
    const toPoint = ({ m, error }) => [m, Math.log10(error)];
    const curve = states.map(toPoint);
    const [min, max] = [Math.floor(curve.at(-1)[1]), Math.ceil(curve[0][1]) + 1];
    const stride = Math.ceil((max - min) / 6);
    const exponents = Array.from({ length: Math.floor((max - min) / stride) + 1 }, (_, index) => min + index * stride);
    const ticks = exponents.map((exponent) => [exponent, formatNumber(10 ** exponent)]);
    const toPixels = drawAxes(svg, makeLinearAxis(maxM, "Measurements m"), { min, max, ticks, label: "NSE at the best λ" });
    const surpluses = UNIT_GRID.map((position) => (maxM - boundary) * position ** 4);
    const limit = surpluses.map((surplus) => [boundary + surplus, Math.log10(boundary / surplus)]);
    drawCurve(svg, "explorer-boundary", [[boundary, min], [boundary, max]].map(toPixels));
    drawCurve(svg, "explorer-error", curve.map(toPixels));
    drawCurve(svg, "explorer-limit", limit.filter(([, exponent]) => exponent <= max).map(toPixels));
    drawMarker(svg, toPixels(toPoint(chosen)));
  }

  function showPrediction(output, { m, sigma }, boundary, { error, penalty }) {
    const regime =
      m > boundary
        ? `m is above it, so the NSE tends to ${formatNumber(boundary / (m - boundary))} as σ → 0.`
        : "m is not above it, so the error does not vanish with the noise.";
    output.textContent =
      `Predicted NSE: ${formatNumber(error)}, at λ = ${formatNumber(penalty)}. ` +
      `The phase boundary is at ${boundary.toFixed(1)} measurements; ${regime}`;
    Object.assign(output.dataset, { error, penalty, boundary, sigma });
  }

  function initializeExplorer(widget) {
    const initial = JSON.parse(widget.querySelector('script[type="application/json"]').textContent);
    widget.insertAdjacentHTML("beforeend", MARKUP);
    const sliders = widget.querySelectorAll("input");
    const [kSlider, mSlider, sigmaSlider] = sliders;
    const [phasePlot, errorPlot] = widget.querySelectorAll("svg");
    const [n, maxM] = [initial.n, Math.max(initial.n, initial.m)];
    Object.assign(kSlider, { max: n - 1, value: initial.k });
    Object.assign(mSlider, { max: maxM, value: initial.m });

    function updateExplorer() {
      const [k, m] = [kSlider.valueAsNumber, mSlider.valueAsNumber];
      const sigma = Number((10 ** sigmaSlider.valueAsNumber).toPrecision(2));
      [k, m, sigma].forEach((value, index) => {
        sliders[index].setAttribute("aria-valuetext", value);
        sliders[index].nextElementSibling.textContent = value;
      });
      const settings = { n, k, m, maxM, sigma };
      const [boundary, chosen] = [computeMinDistance(n, k), solveState(settings, m)];
      showPrediction(widget.querySelector("output"), settings, boundary, chosen);
      drawPhaseDiagram(phasePlot, settings);
      drawErrorCurve(errorPlot, settings, boundary, chosen);
    }

    widget.addEventListener("input", updateExplorer);
    new ResizeObserver(updateExplorer).observe(widget);
    updateExplorer();
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll('[data-widget="explorer"]').forEach(initializeExplorer);
  });
})();
