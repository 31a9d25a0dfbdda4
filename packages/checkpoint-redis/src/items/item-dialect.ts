/*
 * An item is a hash `item:NUMBER`, numbered in the order of creation. A path is a namespace's labels, each ended
 * by a control character, and an address is a path and a key. Four sorted sets find items:
 *
 * - `addresses`: each address, scored with its item's number.
 * - `order`: "PATH\0NUMBER" for the item's namespace and each one above it, so that a scan reads one range.
 * - `lives`: "PATH\0END NUMBER", so that a namespace's last member tells whether it still holds an item.
 * - `expiry`: the numbers of the items that have a lifetime, scored with its end.
 */
import { StoreError } from "@perdure/checkpoint";
import type { Dialect } from "../server/batcher.ts";
import { defineProgram } from "../server/script.ts";

/** A page of a scan ends with the item that takes it past this size. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;
const NAMESPACES_PER_CALL = 512;

const SHARED = String.raw`
local function numberAt(area, address)
  return call('ZSCORE', area .. 'addresses', address)
end

local function isLive(expiresAt)
  return not expiresAt or tonumber(expiresAt) > now
end
`;

const READS = String.raw`
local function readItem(area, number, withVectors)
  local key = area .. 'item:' .. number
  local item = call('HMGET', key, 'address', 'json', 'createdAt', 'updatedAt', 'expiresAt')
  if not item[1] then error('DAMAGED ' .. key, 0) end
  if not isLive(item[5]) then return nil end
  item[5] = withVectors and call('HGET', key, 'vectors') or ''
  return item
end

function operations.get(area, at)
  local number = numberAt(area, ARGV[at])
  return number and readItem(area, number, false) or {}
end

-- Gives the live items after a number, and the number to go on from, or 0 at the end.
function operations.scan(area, at)
  local name, count, withVectors = ARGV[at] .. '\0', tonumber(ARGV[at + 2]), ARGV[at + 3] == 'true'
  local members = lexRange(area .. 'order', '(' .. name .. sortable(tonumber(ARGV[at + 1])), '(' .. name .. '\255', false, count + 1)
  local items, bytes, number = {}, 0, 0
  for place, member in ipairs(members) do
    if place > count or bytes > ${MAX_PAGE_BYTES} then return { items, number } end
    number = struct.unpack('>d', member:sub(-8))
    local item = readItem(area, exact(number), withVectors)
    if item then items[#items + 1], bytes = item, bytes + #item[2] + #item[5] end
  end
  return { items, 0 }
end

-- Skips from namespace to namespace, backward. Gives those that hold a live item, and the path to go on from.
function operations.namespaces(area, at)
  local prefix, path, paths = ARGV[at], ARGV[at + 1], {}
  for _ = 1, ${NAMESPACES_PER_CALL} do
    local high = path == '' and prefix .. '\255' or path .. '\0'
    local member = lexRange(area .. 'lives', '[' .. prefix, '(' .. high, true, 1)[1]
    if not member then return { paths, '' } end
    path = member:sub(1, -20)
    if isLive((struct.unpack('>d', member:sub(-17, -10)))) then paths[#paths + 1] = path end
  end
  return { paths, path }
end
`;

const WRITES = String.raw`
local function orderMembers(address, number)
  local tail = '\0' .. sortable(tonumber(number))
  local members = { tail }
  for after in address:gmatch('\31()') do members[#members + 1] = address:sub(1, after - 1) .. tail end
  return members
end

local function lifeMember(address, number, expiresAt)
  local time = expiresAt and tonumber(expiresAt) or math.huge
  return address:match('^.*\31') .. '\0' .. sortable(time) .. sortable(tonumber(number))
end

local function loadItem(area, number)
  if not number then return nil end
  local key = area .. 'item:' .. number
  local row = call('HMGET', key, 'address', 'expiresAt', 'ttlMs')
  if not row[1] then error('DAMAGED ' .. key, 0) end
  return { key = key, number = number, address = row[1], expiresAt = row[2], ttlMs = row[3] }
end

local function endLife(area, item)
  call('ZREM', area .. 'lives', lifeMember(item.address, item.number, item.expiresAt))
  if item.expiresAt then call('ZREM', area .. 'expiry', item.number) end
end

local function startLife(area, item, ttlMs)
  local expiresAt = ttlMs ~= '' and exact(now + ttlMs)
  call('ZADD', area .. 'lives', '0', lifeMember(item.address, item.number, expiresAt))
  if not expiresAt then return call('HDEL', item.key, 'expiresAt', 'ttlMs') end
  call('ZADD', area .. 'expiry', expiresAt, item.number)
  call('HSET', item.key, 'expiresAt', expiresAt, 'ttlMs', ttlMs)
end

local function removeItem(area, item)
  endLife(area, item)
  call('ZREM', area .. 'order', unpack(orderMembers(item.address, item.number)))
  call('ZREM', area .. 'addresses', item.address)
  call('UNLINK', item.key)
end

local function sweep(area, most)
  local numbers = call('ZRANGE', area .. 'expiry', '-inf', now, 'BYSCORE', 'LIMIT', 0, most)
  for _, number in ipairs(numbers) do removeItem(area, loadItem(area, number)) end
  return #numbers
end

function operations.put(area, at)
  local address, json, vectors, ttlMs = unpack(ARGV, at, at + 3)
  -- Freeing more than it adds keeps expired items from piling up.
  sweep(area, 2)
  local item = loadItem(area, numberAt(area, address))
  if item and isLive(item.expiresAt) then
    endLife(area, item)
  else
    if item then removeItem(area, item) end
    local number = exact(call('INCR', area .. 'counter'))
    item = { key = area .. 'item:' .. number, number = number, address = address }
    call('HSET', item.key, 'address', address, 'createdAt', now)
    call('ZADD', area .. 'addresses', number, address)
    for _, member in ipairs(orderMembers(address, number)) do call('ZADD', area .. 'order', '0', member) end
  end
  call('HSET', item.key, 'json', json, 'vectors', vectors, 'updatedAt', now)
  startLife(area, item, ttlMs)
  return 0
end

function operations.remove(area, at)
  local item = loadItem(area, numberAt(area, ARGV[at]))
  if item then removeItem(area, item) end
  return 0
end

function operations.refresh(area, at)
  local item = loadItem(area, numberAt(area, ARGV[at]))
  if item and item.ttlMs and isLive(item.expiresAt) then
    endLife(area, item)
    startLife(area, item, item.ttlMs)
  end
  return 0
end

function operations.sweep(area, at)
  return sweep(area, ARGV[at])
end
`;

export const ITEM_DIALECT: Dialect = {
  errors: StoreError,
  binary: true,
  program: defineProgram({
    kind: "items",
    sets: ["addresses", "order", "lives", "expiry"],
    shared: SHARED,
    reads: READS,
    writes: WRITES,
  }),
};
