// From two readings of the hub's running totals to rates, latencies and spare capacity.

/** The share of the cores that the estimate is willing to fill; the rest is for bursts. */
export const USABLE = 0.8;
const BEHIND = 0.05;

export const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);

export function ratesBetween(before, after) {
  const seconds = after.uptime_s - before.uptime_s;
  // A total starts again from zero when its camera or worker is new.
  const rate = (now, then = 0) => Math.max(now - then, 0) / seconds;

  function latency(now, then) {
    const counts = now.counts.map((count, i) => rate(count, then?.counts[i]));
    const perS = counts.reduce((total, count) => total + count, 0);
    if (!perS) return { perS };
    let below = 0;
    const bucket = counts.findIndex((count) => (below += count) >= 0.95 * perS);
    return { perS, meanS: rate(now.sum_s, then?.sum_s) / perS, mostWithinS: after.buckets_s[bucket] ?? Infinity };
  }

  const idOf = ({ node, role, name }) => JSON.stringify([node, role, name]);
  const earlierWorkers = new Map(before.workers.map((worker) => [idOf(worker), worker]));
  const earlierCameras = new Map(before.cameras.map((camera) => [camera.name, camera]));
  const workers = after.workers.map((worker) => ({
    ...worker,
    cores: rate(worker.cpu_s, (earlierWorkers.get(idOf(worker)) ?? worker).cpu_s),
  }));
  const captures = new Map(workers.filter(({ role }) => role === "capture").map(({ name, cores }) => [name, cores]));
  const cameras = after.cameras.map((camera) => {
    const perS = (total) => rate(camera[total], earlierCameras.get(camera.name)?.[total]);
    const [read, analysed, dropped] = ["frames_read", "frames_analysed", "frames_dropped"].map(perS);
    return { ...camera, read, analysed, dropped, cores: captures.get(camera.name) ?? 0 };
  });
  const totals = {
    read: sum(cameras, "read"),
    analysed: sum(cameras, "analysed"),
    dropped: sum(cameras, "dropped"),
    usedCores: sum(workers, "cores"),
    cores: Object.values(after.cores).reduce((total, cores) => total + cores, 0),
    online: cameras.filter(({ state }) => state === "online").length,
  };
  const behind = totals.dropped > BEHIND * (totals.analysed + totals.dropped);
  return {
    ...totals,
    behind,
    room: room(totals, behind),
    workers,
    cameras,
    stages: new Map(Object.entries(after.stages).map(([stage, now]) => [stage, latency(now, before.stages[stage])])),
    frameAge: latency(after.frame_age, before.frame_age),
    eventLatency: latency(after.event_latency, before.event_latency),
  };
}

/** How many more cameras fit, if each costs the mean of those online. Null if there is nothing to go by. */
function room({ usedCores, cores, online }, behind) {
  if (!online || !usedCores) return null;
  return behind ? 0 : Math.max(Math.floor((USABLE * cores - usedCores) / (usedCores / online)), 0);
}
