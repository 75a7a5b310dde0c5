// Tests reach only their own servers, so this machine's proxy is hidden from them and from all that they start.
for (const name of Object.keys(process.env))
  if (/^((https?|all|no)_proxy|node_use_env_proxy)$/i.test(name)) delete process.env[name];
