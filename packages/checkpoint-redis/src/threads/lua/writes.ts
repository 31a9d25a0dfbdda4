/**
 * The saver's writes. Lua has no rollback, so each decides before its first write. One that is refused gives
 * the thread as it found it, from which the caller words the error.
 */
export const WRITES_LUA: string = String.raw`
function operations.claim(area, at)
  local id, token, leaseMs, known = unpack(ARGV, at, at + 3)
  local thread = openThread(area, id) or newThread(area, id)
  local state, records = thread.state, {}
  if state.token ~= token then
    if state.token and tonumber(state.leaseExpiresAt) > now then return { now, describe(thread) } end
    state.token, state.takeover = token, state.token ~= nil or nil
  end
  if thread.head ~= '0' and known ~= thread.head .. ' ' .. state.generation then
    records = call('ZRANGE', area .. 'log:' .. id, state.snapshot, '+inf', 'BYSCORE')
  end
  state.leaseExpiresAt = exact(now + leaseMs)
  saveThread(thread)
  return { now, describe(thread), records }
end

-- ARGV[first..last] are pairs of a number and a member, which names its writer.
local function holdsRecords(log, first, last)
  local members = call('ZRANGE', log, ARGV[first], ARGV[last - 1], 'BYSCORE')
  for at = first, last, 2 do
    if members[(at - first) / 2 + 1] ~= ARGV[at + 1] then return false end
  end
  return true
end

function operations.append(area, at, last)
  local id, fence, head, changes = unpack(ARGV, at, at + 3)
  local key, log = area .. 'thread:' .. id, area .. 'log:' .. id
  local row = call('HMGET', key, 'fence', 'head', 'mail')
  if row[1] ~= fence or row[2] ~= head then
    local thread = loadThread(area, id)
    local sameLog = thread and thread.state.generation == fence:match('^[^\n]*')
    return sameLog and holdsRecords(log, at + 4, last) and thread.state.mail or describe(thread)
  end
  if changes == '' then
    callWith('ZADD', log, ARGV, at + 4, last)
    call('HSET', key, 'head', ARGV[last - 1])
  else
    local thread, update = openThread(area, id), cjson.decode(changes)
    if update.put or update.remove then checkEntries(thread) end
    callWith('ZADD', log, ARGV, at + 4, last)
    removeEntries(thread, update.remove)
    for _, entry in ipairs(update.put or {}) do putEntry(thread, entry[1], entry[2], '') end
    thread.head = ARGV[last - 1]
    updateThread(thread, update)
    saveThread(thread)
  end
  return tonumber(row[3])
end

function operations.release(area, at)
  local thread = openThread(area, ARGV[at])
  if not thread or thread.state.token ~= ARGV[at + 1] then return 0 end
  if thread.head == '0' and thread.state.mail == 0 and not thread.state.labels then
    removeThread(thread)
  else
    updateThread(thread, cjson.decode(ARGV[at + 2]))
    saveThread(thread)
  end
  return 0
end

function operations.renew(area, at)
  local thread = openThread(area, ARGV[at])
  if not thread or thread.state.token ~= ARGV[at + 1] then return -1 end
  thread.state.leaseExpiresAt = exact(now + ARGV[at + 2])
  saveThread(thread)
  return thread.state.mail
end

function operations.post(area, at)
  local id, key, value, callId, create = unpack(ARGV, at, at + 4)
  local thread = openThread(area, id)
  local stored = thread and call('HGET', thread.key, 'entry:' .. key)
  if stored then return { stored, thread.state.mail } end
  if not thread then
    thread = newThread(area, id)
    updateThread(thread, cjson.decode(create))
  end
  local state = thread.state
  stored = putEntry(thread, key, value, callId)
  if state.mail == state.mailSeen then state.mailAt = now end
  state.mail = state.mail + 1
  touch(thread)
  saveThread(thread)
  return { stored, state.mail }
end

-- Metadata is a list of key, value and label. The first two are JSON that is never decoded here.
function operations.setMetadata(area, at)
  local thread = openThread(area, ARGV[at]) or newThread(area, ARGV[at])
  local removed, places, fields, labels = {}, {}, {}, {}
  local function set(field)
    local place = places[field[1]] or #fields + 1
    places[field[1]], fields[place], labels[place] = place, field, field[3]
  end
  for _, key in ipairs(cjson.decode(ARGV[at + 1])) do removed[key] = true end
  for _, field in ipairs(cjson.decode(call('HGET', thread.key, 'metadata') or '[]')) do
    if not removed[field[1]] then set(field) end
  end
  for _, field in ipairs(cjson.decode(ARGV[at + 2])) do set(field) end
  touch(thread)
  thread.state.labels = table.concat(labels, ' ')
  call('HSET', thread.key, 'metadata', #fields > 0 and cjson.encode(fields) or '[]')
  saveThread(thread)
  return describe(thread)
end

local function mayRewrite(thread, token, mail)
  return thread and thread.state.token == token and thread.state.mail == tonumber(mail)
end

function operations.compact(area, at, last)
  local id, token, mail, position, generation, changes = unpack(ARGV, at, at + 5)
  local thread = openThread(area, id)
  if not mayRewrite(thread, token, mail) or position ~= thread.head .. ' ' .. thread.state.generation then
    return describe(thread)
  end
  local update, log = cjson.decode(changes), area .. 'log:' .. id
  checkEntries(thread)
  for _, range in ipairs(update.ranges) do call('ZREMRANGEBYSCORE', log, range[1], range[2]) end
  for put = at + 6, last, 2 do
    call('ZREMRANGEBYSCORE', log, ARGV[put], ARGV[put])
    call('ZADD', log, ARGV[put], ARGV[put + 1])
  end
  removeEntries(thread, update.remove)
  thread.state.generation, thread.state.snapshot = generation, update.snapshot
  saveThread(thread)
  return describe(thread)
end

function operations.delete(area, at)
  local thread = openThread(area, ARGV[at])
  if not mayRewrite(thread, ARGV[at + 1], ARGV[at + 2]) then return describe(thread) end
  removeThread(thread)
  return {}
end

function operations.publish(_, at)
  return call('PUBLISH', ARGV[at], ARGV[at + 1])
end
`;
