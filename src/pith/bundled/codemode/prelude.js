// Defines a script's globals, and evaluates to the function that takes each line from the host.
(() => {
  const { parse, stringify } = JSON;
  const write = globalThis.send;
  delete globalThis.send;

  const VALUE_LIMIT = 262144;
  const STORE_LIMIT = 1048576;
  const waiting = new Map();
  const stored = new Map();
  const changed = new Set();
  let lastId = 0;
  let storedSize = 0;

  const send = (message) => write(stringify(message));

  const ask = (type, name, args) =>
    new Promise((resolve, reject) => {
      const id = ++lastId;
      const line = stringify({ type, id, name, args });
      // The error is made here for the caller's line number. The line is kept so that what the host
      // holds for the script counts against the script's memory.
      waiting.set(id, { resolve, reject, error: new Error(), line });
      write(line);
    });

  const plain = (_, value) => {
    if (typeof value === "bigint" || value instanceof Error) return String(value);
    if (value instanceof Promise) return "[Promise: await it]";
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set ? [...value] : value;
  };

  const show = (value) =>
    typeof value !== "object" || value instanceof Error ? String(value) : stringify(value, plain);

  const keep = (key, json) => {
    storedSize += (json?.length ?? 0) - (stored.get(key)?.length ?? 0);
    json === undefined ? stored.delete(key) : stored.set(key, json);
  };

  function store(key, value) {
    if (typeof key !== "string") throw new TypeError("store() needs a string key");
    const json = stringify(value);
    const size = json?.length ?? 0;
    if (size > VALUE_LIMIT || storedSize - (stored.get(key)?.length ?? 0) + size > STORE_LIMIT)
      throw new RangeError(`store() holds ${VALUE_LIMIT} characters of JSON a value, ${STORE_LIMIT} in all`);
    keep(key, json);
    changed.add(key);
  }

  const load = (key) => (stored.has(key) ? parse(stored.get(key)) : undefined);
  const text = (value) => send({ type: "text", text: show(value) });
  const log = (...values) => send({ type: "console", text: values.map(show).join(" ") });

  function image(value) {
    const url = value?.image_url?.url ?? value?.image_url ?? value;
    const data = typeof url === "string" ? url.match(/^data:[^,]*;base64,(.*)$/s)?.[1] : value?.data;
    if (typeof data !== "string") throw new TypeError("image() takes an image block or a base64 data: URL");
    send({ type: "image", data });
  }

  // The host reads nothing after the first "end", and kills this process.
  function exit() {
    const keys = [...changed];
    const set = Object.fromEntries(keys.filter((key) => stored.has(key)).map((key) => [key, load(key)]));
    send({ type: "end", store: { set, delete: keys.filter((key) => !stored.has(key)) } });
  }

  function fail(error) {
    // The worker numbers this file's lines from 100000, which tells its frames from the script's.
    const frames = String(error?.stack ?? "").match(/.*<input>:\d{1,5}:.*/g) ?? [];
    const where = frames.slice(0, 5).map((frame) => frame.replace("<input>", "script"));
    // With no room left for an Error, QuickJS throws null.
    const cause = error === null ? "InternalError: out of memory, or the script threw null" : show(error);
    send({ type: "end", error: [cause, ...where].join("\n") });
  }

  // Any path is a function, since the host resolves loose spellings and tools that it has yet to list.
  const tool = (path) =>
    new Proxy((args) => ask("call", path, [args ?? {}]), {
      get: (target, key) =>
        typeof key === "symbol" || key === "then" || key in target ? target[key] : tool(`${path}.${key}`),
    });

  async function start({ code, tools, values }) {
    for (const [key, value] of Object.entries(values)) keep(key, stringify(value));
    const known = Object.fromEntries(tools.map(({ name }) => [name, tool(name)]));
    const lookUp = (name) => (...args) => ask("lookup", name, args);
    Object.assign(globalThis, {
      tools: new Proxy(known, {
        get: (target, key) =>
          typeof key === "symbol" || key === "then" || key === "toJSON" ? undefined : (target[key] ?? tool(key)),
      }),
      ALL_TOOLS: tools,
      console: { log, info: log, warn: log, error: log, debug: log },
      api: lookUp("api"),
      searchTools: lookUp("searchTools"),
      describeTool: lookUp("describeTool"),
      describeNamespace: lookUp("describeNamespace"),
      text, image, store, load, exit,
    });
    const value = await (0, eval)(`(async () => {${code}\n})`)();
    if (value !== undefined) text(value);
  }

  function checkProgress() {
    if (!waiting.size) fail("The script awaits a promise that nothing will settle. There are no timers.");
  }

  return (line) => {
    const message = parse(line);
    if ("code" in message) {
      start(message).then(exit).catch(fail);
    } else {
      const { resolve, reject, error } = waiting.get(message.id);
      waiting.delete(message.id);
      if ("error" in message) reject(Object.assign(error, { message: message.error }));
      else resolve(message.value ?? undefined);
    }
    return checkProgress;
  };
})();
