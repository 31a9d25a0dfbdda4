import { SHARD_TAGS } from "../shards.ts";

/**
 * Loads and saves a thread's state, and keeps its shard's indexes in step. The rules are those of
 * `ThreadState`, which have to run in the server here. The state is JSON without nulls. Its `wakeAt`, `version`
 * and `leaseExpiresAt` are strings, because cjson would round them.
 */
export const STATE_LUA: string = `
local function loadThread(area, id)
  local key = area .. 'thread:' .. id
  local row = call('HMGET', key, 'state', 'head')
  if not row[1] then return nil end
  local ok, state = pcall(cjson.decode, row[1])
  if not (ok and type(state) == 'table' and state.generation and tonumber(row[2])) then error('DAMAGED ' .. key, 0) end
  return { area = area, id = id, key = key, json = row[1], head = row[2], state = state }
end

local function describe(thread)
  if not thread then return {} end
  return { thread.id, thread.json, thread.head, thread.state.labels and call('HGET', thread.key, 'metadata') or '[]' }
end

local function dueAt(state)
  if state.leaseExpiresAt then return tonumber(state.leaseExpiresAt) end
  local wakeAt = state.wakeAt and tonumber(state.wakeAt)
  if state.mail == state.mailSeen then return wakeAt end
  return math.min(state.mailAt, wakeAt or state.mailAt)
end

-- A member of an index is its name, NUL, a time, the thread's number and its id. This much lies after the name.
local PLACE_LENGTH = 19
`;

/** The part of the above that only writes need. */
export const SAVE_LUA: string = String.raw`
local function dueMember(thread)
  local time = dueAt(thread.state)
  return time and '\0' .. sortable(time) .. sortable(thread.state.number) .. thread.id
end

local function indexMembers(thread)
  local state = thread.state
  local tail = sortable(state.number) .. thread.id
  local created, updated = '\0' .. sortable(state.createdAt) .. tail, '\0' .. sortable(state.updatedAt) .. tail
  local members = {}
  local function add(name)
    members['c' .. name .. created], members['u' .. name .. updated] = true, true
  end
  add('')
  add('s' .. state.status)
  if state.graph then add('g' .. state.graph) end
  if state.version then add('v' .. state.version) end
  if state.labels then for label in state.labels:gmatch('%S+') do add('l' .. label) end end
  return members
end

local function moveMembers(key, before, after)
  local gone, added = {}, {}
  for member in pairs(before) do if not after[member] then gone[#gone + 1] = member end end
  for member in pairs(after) do
    if not before[member] then
      added[#added + 1] = '0'
      added[#added + 1] = member
    end
  end
  callWith('ZREM', key, gone, 1, #gone)
  callWith('ZADD', key, added, 1, #added)
end

-- Loads a thread that may be saved.
local function openThread(area, id)
  local thread = loadThread(area, id)
  if thread then thread.due = dueMember(thread) end
  return thread
end

-- Must come before any change to what listings filter or sort by.
local function touch(thread)
  thread.members = thread.members or indexMembers(thread)
  -- Listings rely on this order, even if the clock is set back.
  thread.state.updatedAt = math.max(now, thread.state.createdAt)
end

local function newThread(area, id)
  local shard = ((' ${SHARD_TAGS.join(" ")}'):find(' ' .. area:sub(-4, -3), 1, true) - 1) / 3
  local count = call('INCR', area .. 'counter')
  local state = {
    number = count * ${SHARD_TAGS.length} + shard, generation = clock[1] .. '-' .. clock[2] .. '-' .. count,
    snapshot = 0, status = 'new', mail = 0, mailSeen = 0, mailAt = 0, lastPosition = 0, createdAt = now, updatedAt = now,
  }
  return { area = area, id = id, key = area .. 'thread:' .. id, head = '0', state = state, members = {} }
end

local function saveThread(thread)
  local state, area = thread.state, thread.area
  thread.json = cjson.encode(state)
  -- With the copies in fence and mail, a plain append need not decode the state.
  local fence = state.token and state.generation .. '\n' .. state.token or ''
  call('HSET', thread.key, 'state', thread.json, 'head', thread.head, 'fence', fence, 'mail', state.mail)
  local due = dueMember(thread)
  if due ~= thread.due then
    if thread.due then call('ZREM', area .. 'due', thread.due) end
    if due then call('ZADD', area .. 'due', '0', due) end
  end
  if thread.members then moveMembers(area .. 'index', thread.members, indexMembers(thread)) end
end

local function removeThread(thread)
  local area = thread.area
  if thread.due then call('ZREM', area .. 'due', thread.due) end
  moveMembers(area .. 'index', thread.members or indexMembers(thread), {})
  call('UNLINK', thread.key, area .. 'log:' .. thread.id, area .. 'entries:' .. thread.id)
end

local function updateThread(thread, update)
  local state = thread.state
  state.snapshot = update.snapshot or state.snapshot
  if update.header then
    touch(thread)
    for name, value in pairs(update.header) do state[name] = value ~= cjson.null and value or nil end
  end
  if update.mailSeen then
    state.token, state.leaseExpiresAt, state.takeover = nil, nil, nil
    local seen = math.min(update.mailSeen, state.mail)
    if seen > state.mailSeen then state.mailSeen, state.mailAt = seen, now end
  end
end
`;
