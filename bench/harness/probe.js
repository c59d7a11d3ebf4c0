// Loaded into each measured program, to say what it has used. The CPU time is that of all its threads.
process.on("message", () => {
  const { user, system } = process.cpuUsage();
  process.send({ cpu: user + system, rss: process.memoryUsage.rss(), peakRss: process.resourceUsage().maxRSS * 1024 });
});
process.on("disconnect", () => process.exit());
