/*
 * An entry is the field `entry:KEY` of its thread's hash, holding "POSITION CALL\nVALUE". The thread's sorted set
 * of entries has two members for each: one that sorts by position, and one that sorts by key.
 */

export const READ_ENTRIES_LUA: string = String.raw`
local function keysByKey(set, request, low, high)
  local found, keys = {}, {}
  for _, member in ipairs(lexRange(set, low, high, false, -1)) do
    local position = struct.unpack('>d', member:sub(-8))
    local after = request.after
    if not after or (request.backward and position < after) or (not request.backward and position > after) then
      found[#found + 1] = { request.backward and -position or position, member:sub(2, -11) }
    end
  end
  table.sort(found, function(left, right) return left[1] < right[1] end)
  for at = 1, math.min(#found, request.limit) do keys[at] = found[at][2] end
  return keys
end

local function keysByPosition(set, request)
  local keys, prefix, low, high = {}, request.prefix or '', '[p', '(q'
  if request.after and request.backward then high = '(p' .. sortable(request.after) end
  if request.after and not request.backward then low = '[p' .. sortable(request.after + 1) end
  while #keys < request.limit do
    local members = lexRange(set, low, high, request.backward, prefix == '' and request.limit or 256)
    if #members == 0 then break end
    for _, member in ipairs(members) do
      if #keys < request.limit and member:sub(11, 10 + #prefix) == prefix then keys[#keys + 1] = member:sub(11) end
    end
    if request.backward then high = '(' .. members[#members] else low = '(' .. members[#members] end
  end
  return keys
end

-- Sorts the keys that have the prefix if they are few, and otherwise walks the positions.
local function findKeys(set, request)
  if request.key then return { request.key } end
  if not request.prefix then return keysByPosition(set, request) end
  local low, high = '[k' .. request.prefix, '(k' .. request.prefix .. '\255'
  local matches = call('ZLEXCOUNT', set, low, high)
  if matches * matches > request.limit * call('ZCARD', set) then return keysByPosition(set, request) end
  return keysByKey(set, request, low, high)
end

function operations.readEntries(area, at)
  local id, entries = ARGV[at], {}
  for _, key in ipairs(findKeys(area .. 'entries:' .. id, cjson.decode(ARGV[at + 1]))) do
    local stored = call('HGET', area .. 'thread:' .. id, 'entry:' .. key)
    if stored then entries[#entries + 1] = { key, stored } end
  end
  return entries
end
`;

export const WRITE_ENTRIES_LUA: string = String.raw`
local function entryMembers(key, position)
  return 'p' .. sortable(position) .. key, 'k' .. key .. '\0' .. sortable(position)
end

local function positionOf(thread, key)
  local stored = call('HGET', thread.key, 'entry:' .. key)
  return stored and tonumber(stored:match('^%d+'))
end

-- Fails, before anything is written, if the key is not what it should be.
local function checkEntries(thread)
  call('ZCARD', thread.area .. 'entries:' .. thread.id)
end

local function removeEntries(thread, keys)
  for _, key in ipairs(keys or {}) do
    local position = positionOf(thread, key)
    if position then
      call('ZREM', thread.area .. 'entries:' .. thread.id, entryMembers(key, position))
      call('HDEL', thread.key, 'entry:' .. key)
    end
  end
end

local function putEntry(thread, key, value, callId)
  local position = positionOf(thread, key)
  if not position then
    position = thread.state.lastPosition + 1
    thread.state.lastPosition = position
    local byPosition, byKey = entryMembers(key, position)
    call('ZADD', thread.area .. 'entries:' .. thread.id, '0', byPosition, '0', byKey)
  end
  local stored = position .. ' ' .. callId .. '\n' .. value
  call('HSET', thread.key, 'entry:' .. key, stored)
  return stored
end
`;
