const { readFileSync } = require("node:fs");

/** The most bytes that this process has held. On Linux, `maxRSS` starts at what the parent held when it spawned us. */
exports.peakRss = () => {
  if (process.platform !== "linux") return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) * 1024;
};
