// Loaded into each gateway's process, which then answers any message with the CPU time of all its threads.
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send?.((user + system) / 1000);
});
