// Throughput: frames, drops, latency and CPU, from the hub's own totals.

import { api } from "../requests.js";
import { every, fill, h, percent, refill, svg } from "../dom.js";
import { byName } from "../fleet.js";
import { count, duration, number, sentence } from "../format.js";
import { badge, card, heading, table } from "../parts/blocks.js";
import { USABLE, ratesBetween, sum } from "../parts/rates.js";

const EVERY_S = 2;
const READINGS_A_RATE = 6; // Workers report once a second, so a rate over one interval would jump about.
const TREND_POINTS = 60;
const ROLES = ["capture", "skin", "template", "tracker", "verifier", "hub", "supervisor"];
const STAGE_COLUMNS = ["Stage", "CPU, of a core", "Processes", "Memory", "Jobs/s", "Mean time", "95% within"];
const CAMERA_COLUMNS = ["Camera", "Capture CPU", "State", "Read/s", "Analysed/s", "Dropped/s", "Damaged", "Reconnects"];

export function throughputPage({ signal }) {
  const [problems, figures] = [h("div"), h("div.figures")];
  const [stages, cameras] = [STAGE_COLUMNS, CAMERA_COLUMNS].map((columns) => h("tbody", only(columns, "Measuring…")));
  let readings = [];
  let trend = [];

  async function measure() {
    let stats;
    try {
      stats = await api("GET", "stats");
    } catch (error) {
      return tell([`These figures are out of date: ${error.message}.`]);
    }
    tell(stats.problems);
    if (stats.uptime_s <= readings.at(-1)?.uptime_s) readings = [];
    readings = [...readings, stats].slice(-READINGS_A_RATE);
    if (readings.length < 2) return;
    const rates = ratesBetween(readings[0], stats);
    trend = [...trend, rates].slice(-TREND_POINTS);
    fill(figures, headlines(rates, trend));
    fill(
      stages,
      ROLES.map((role) => stageRow(role, rates)),
    );
    fill(
      cameras,
      rates.cameras.length
        ? rates.cameras.toSorted(byName).map((camera) => cameraRow(camera, rates))
        : only(CAMERA_COLUMNS, "No cameras yet."),
    );
  }

  const tell = (lines) =>
    refill(problems, lines, () => lines.map((line) => h("p.problem", { role: "alert" }, sentence(line))));

  fill(figures, h("p.card.empty", h("span.spinner"), "Measuring…"));
  measure();
  every(EVERY_S, signal, measure);
  return [
    heading("Throughput", "Averages over the last ten seconds."),
    h(
      "div.stack",
      problems,
      figures,
      card("By stage", table("Stages", STAGE_COLUMNS, stages)),
      card("By camera", table("Cameras", CAMERA_COLUMNS, cameras)),
    ),
  ];
}

const only = (columns, text) => h("tr", h("td.muted.only", { colspan: columns.length }, text));

function headlines(rates, trend) {
  const figure = (title, value, unit, detail, pick) =>
    h(
      "section.card.figure",
      h("h2", title),
      h("p.value", value, h("small.muted", ` ${unit}`)),
      h("small.muted", detail),
      sparkline(trend.map(pick)),
    );
  const { read, analysed, dropped, frameAge, eventLatency } = rates;
  const stored = eventLatency.perS
    ? `An event is stored in ${duration(eventLatency.meanS)}`
    : "From reading to analysis";
  return [
    capacity(rates),
    figure("Frames read", number(read), "/s", `${number(analysed)}/s needed analysis`, (one) => one.read),
    figure(
      "Dropped",
      number(dropped, 1),
      "/s",
      rates.behind ? "Analysis is behind" : "Analysis keeps up",
      (one) => one.dropped,
    ),
    figure("Frame age", duration(frameAge.meanS), "", stored, (one) => one.frameAge.meanS ?? 0),
  ];
}

function capacity({ room, behind, usedCores, cores }) {
  let verdict = room ? `About ${count(room, "more camera")}` : "No more cameras";
  let basis = `If they are like these, and facevote may use ${100 * USABLE}% of the cores.`;
  if (room === null) [verdict, basis] = ["No estimate yet", "It needs a camera that is online."];
  if (behind) basis = "Frames are being dropped. Use sub-streams, or limit the frames a second.";
  return h(
    "section.card.figure.capacity",
    h("h2", "Room for"),
    h("p.value", verdict),
    h("small.muted", basis),
    h("div.load", bar(usedCores / cores), `${number(usedCores, 2)} of ${count(cores, "core")}`),
  );
}

function sparkline(values) {
  const top = 1.2 * Math.max(...values) || 1;
  const points = [values[0], ...values].map((value, i) => `${i},${1 - value / top}`).join(" ");
  return svg(
    "svg.sparkline",
    { viewBox: `0 0 ${values.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("polygon", { points: `0,1 ${points} ${values.length},1` }),
    svg("polyline", { points }),
  );
}

function bar(share) {
  const level = h("span");
  level.style.width = percent(Math.min(share || 0, 1));
  return h("span.meter", level);
}

const load = (cores, { usedCores }) => h("div.load", bar(cores / usedCores), `${number(100 * cores, 1)}%`);
const row = (name, ...cells) =>
  h(
    "tr",
    h("th", { scope: "row" }, name),
    cells.map((cell) => h("td", cell)),
  );

function stageRow(role, rates) {
  const workers = rates.workers.filter((worker) => worker.role === role);
  const { perS, meanS, mostWithinS } = rates.stages.get(role) ?? {};
  return row(
    sentence(role),
    load(sum(workers, "cores"), rates),
    number(workers.length),
    `${number(sum(workers, "memory_bytes") / 1e6)} MB`,
    perS === undefined ? "–" : number(perS, 1),
    duration(meanS),
    mostWithinS === Infinity ? "Seconds" : duration(mostWithinS),
  );
}

function cameraRow({ name, node, state, cores, read, analysed, dropped, frames_damaged, reconnects }, rates) {
  const perS = [read, analysed, dropped].map((rate) => number(rate, 1));
  const label = h("span", h("bdi", name), node && node !== "local" && h("small.muted", " on ", h("bdi", node)));
  return row(label, load(cores, rates), badge(state), ...perS, number(frames_damaged), number(reconnects));
}
