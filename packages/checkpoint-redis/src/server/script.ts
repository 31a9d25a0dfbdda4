import { createHash } from "node:crypto";

/**
 * What an operation does to the data. Redis refuses a script that may `grow` before it starts if memory is
 * full, and never in the middle. The others still run then, so that data can be read and deleted.
 */
export type Access = "read" | "maintain" | "grow";

export interface Script {
  readonly source: string;
  readonly sha: string;
}

/** The operations on one kind of data, as a script for each kind of access. */
export type Program = Readonly<Record<Access, Script>>;

/** The Lua of a program. Each part adds functions `operations.NAME(area, at, last)` that read `ARGV[at..last]`. */
export interface ProgramSource {
  /** Names the kind of data in the layout mark. */
  readonly kind: string;
  /** The sorted sets that each area has. */
  readonly sets: readonly string[];
  readonly shared: string;
  readonly reads: string;
  readonly writes: string;
}

/** Raise this with any change to keys or values that an earlier release would misread. */
const LAYOUT_VERSION = 1;

const PRELUDE = `
local call, ARGV = redis.call, ARGV
local operations = {}
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Lua's own conversion keeps only 14 digits.
local function exact(number)
  return string.format('%.17g', number)
end

-- Nine bytes that sort as the number does.
local function sortable(number)
  if number >= 0 then return '1' .. struct.pack('>d', math.abs(number)) end
  return '0' .. struct.pack('>d', -number):gsub('.', function(byte) return string.char(255 - byte:byte()) end)
end

-- Runs a command on values[first..last] in pieces, as unpack has a limit. Pairs stay together.
local function callWith(command, key, values, first, last)
  for from = first, last, 1000 do call(command, key, unpack(values, from, math.min(from + 999, last))) end
end

-- The members of a sorted set whose scores are all 0, between two bounds.
local function lexRange(key, low, high, backward, count)
  if backward then return call('ZRANGE', key, high, low, 'BYLEX', 'REV', 'LIMIT', 0, count) end
  return call('ZRANGE', key, low, high, 'BYLEX', 'LIMIT', 0, count)
end
`;

const COMMANDS =
  "GET SET INCR TYPE UNLINK HGET HMGET HSET HDEL ZADD ZREM ZRANGE ZCARD ZLEXCOUNT ZREMRANGEBYSCORE";

function setUp({ sets }: ProgramSource): string {
  return `
function operations.setUp(area)
  -- A permission that is missed in the middle of a write would leave it half done.
  for command in ('${COMMANDS}'):gmatch('%S+') do
    local arguments = ({ GET = 0, INCR = 0, TYPE = 0, UNLINK = 0, ZCARD = 0, HGET = 1, SET = 1 })[command] or 3
    if not redis.acl_check_cmd(command, unpack({ area .. 'layout', '0', '0', '0' }, 1, arguments + 1)) then
      error('NOPERM this user may not run ' .. command, 0)
    end
  end
  for name in ('${sets.join(" ")}'):gmatch('%S+') do call('ZCARD', area .. name) end
  return 0
end`;
}

/**
 * Runs the batch in ARGV: for each operation its name, its area, the number of its arguments, and those. An area
 * is the start of a group of keys that share a slot. Gives the failures, as place and text, then the results.
 */
function main({ kind, sets }: ProgramSource, writes: boolean): string {
  const mark = `perdure ${kind} ${LAYOUT_VERSION}`;
  return `
local checked = {}
local function run(operation, area, at, last)
  if not checked[area] then
    local mark = call('GET', area .. 'layout')
    if not mark then
      for name in ('counter ${sets.join(" ")}'):gmatch('%S+') do
        if call('TYPE', area .. name).ok ~= 'none' then error('LAYOUT_FOREIGN ' .. area .. name, 0) end
      end
      ${writes ? `call('SET', area .. 'layout', '${mark}')` : ""}
    elseif mark ~= '${mark}' then
      local newer = tonumber(mark:match('^perdure ${kind} (%d+)$') or 0) > ${LAYOUT_VERSION}
      error(newer and 'LAYOUT_TOO_NEW ' .. mark or 'LAYOUT_FOREIGN ' .. area .. 'layout', 0)
    end
    checked[area] = true
  end
  return operation(area, at, last)
end

local failures, results, at, count = {}, {}, 1, #ARGV
while at <= count do
  local last = at + 2 + ARGV[at + 2]
  local ok, result = pcall(run, operations[ARGV[at]], ARGV[at + 1], at + 3, last)
  if not ok then
    failures[#failures + 1] = { #results, type(result) == 'table' and result.err or tostring(result) }
    result = 0
  end
  results[#results + 1] = result
  at = last + 1
end
return { failures, results }`;
}

export function defineProgram(source: ProgramSource): Program {
  const script = (flags: string, writes: boolean, ...parts: string[]): Script => {
    const text = [`#!lua${flags}`, PRELUDE, source.shared, ...parts, main(source, writes)].join("\n");
    return { source: text, sha: createHash("sha1").update(text).digest("hex") };
  };
  const { reads, writes } = source;
  return {
    read: script(" flags=no-writes", false, reads),
    maintain: script(" flags=allow-oom", true, reads, writes, setUp(source)),
    grow: script("", true, reads, writes),
  };
}
