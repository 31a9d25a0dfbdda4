/*
 * An item is a hash `item:ID`, numbered in the order of creation. Three sorted sets find items:
 *
 * - `addresses`: "ADDRESS\0ID", in the order of namespaces.
 * - `scopes`: "SCOPE\0ID" for the item's namespace and each one above it, so that a scan reads one range.
 * - `expiry`: the ids of the items that have a lifetime, scored with its end.
 */
import { PAGE_SIZE_BYTES, StoreError } from "@perdure/checkpoint";
import type { Dialect } from "../server/batcher.ts";
import { defineProgram } from "../server/script.ts";

/** How many items one call looks at, so that a walk past expired or unwanted ones does not hold up the server. */
const MAX_EXAMINED = 1024;

const SHARED = String.raw`
local function idAt(area, address)
  local member = lexRange(area .. 'addresses', '[' .. address .. '\0', '(' .. address .. '\1', false, 1)[1]
  return member and member:sub(#address + 2)
end

-- An item's address, the end of its life, and the fields that are named.
local function fieldsOf(area, id, ...)
  local row = call('HMGET', area .. 'item:' .. id, 'address', 'expiresAt', ...)
  if not row[1] then error('DAMAGED ' .. area .. 'item:' .. id, 0) end
  return row
end

local function isLive(expiresAt)
  return not expiresAt or tonumber(expiresAt) > now
end
`;

const READS = String.raw`
local function readRow(area, id)
  local row = fieldsOf(area, id, 'longAddress', 'json', 'createdAt', 'updatedAt')
  return isLive(row[2]) and { id, row[3] or row[1], row[4], row[5], row[6], '' }
end

function operations.get(area, at)
  local id = idAt(area, ARGV[at])
  return id and readRow(area, id) or {}
end

local function holdsFragments(json, fragments)
  for _, choices in ipairs(fragments) do
    local found = false
    for _, text in ipairs(choices) do found = found or json:find(text, 1, true) end
    if not found then return false end
  end
  return true
end

-- Gives rows, and the id to go on from, or nothing at the end of the scope.
function operations.scan(area, at)
  local scan = cjson.decode(ARGV[at])
  local name, after = scan.scope .. '\0', scan.afterId
  local rows, examined, bytes = {}, 0, 0
  while true do
    local piece = math.min(math.max(scan.count, examined), ${MAX_EXAMINED})
    local members = lexRange(area .. 'scopes', '(' .. name .. sortable(after), '(' .. name .. '\255', false, piece)
    for _, member in ipairs(members) do
      after = struct.unpack('>d', member:sub(-8))
      local row = readRow(area, exact(after))
      if row and holdsFragments(row[3], scan.fragments) then
        if scan.withVectors then row[6] = call('HGET', area .. 'item:' .. row[1], 'vectors') end
        rows[#rows + 1] = row
      end
      examined, bytes = examined + 1, bytes + (row and #row[3] + #row[6] or 0)
      if #rows == scan.count or examined == ${MAX_EXAMINED} or bytes >= ${PAGE_SIZE_BYTES} then return { rows, after } end
    end
    if #members < piece then return { rows } end
  end
end

-- The same as the function of that name in @perdure/checkpoint.
local function pastNamespace(address, depth)
  local labels = address:sub(1, (address:find('  ', 1, true)))
  for after in labels:gmatch(' ()') do
    depth = depth - 1
    if depth == 0 then return labels:sub(1, after - 1) .. '~~' end
  end
  return labels .. '!'
end

-- Gives a live item of each namespace, and the address to go on from, or nothing at the end of the range.
function operations.namespaces(area, at)
  local scan = cjson.decode(ARGV[at])
  local from, rows = scan.from, {}
  for _ = 1, ${MAX_EXAMINED} do
    local member = lexRange(area .. 'addresses', '[' .. from, '(' .. scan.before, false, 1)[1]
    if not member then return { rows } end
    local row = fieldsOf(area, member:match('%d+$'), 'longAddress')
    if isLive(row[2]) then
      rows[#rows + 1], from = { row[1], row[3] or nil }, pastNamespace(row[1], scan.depth)
    else
      from = row[1] .. '\1'
    end
    if #rows == scan.count then break end
  end
  return { rows, from }
end
`;

const WRITES = String.raw`
local function forEachScope(scopes, id, visit)
  local tail = '\0' .. sortable(tonumber(id))
  for scope in scopes:gmatch('([^\n]*)\n') do visit(scope .. tail) end
end

local function removeItem(area, id)
  local row = fieldsOf(area, id, 'scopes')
  forEachScope(row[3], id, function(member) call('ZREM', area .. 'scopes', member) end)
  call('ZREM', area .. 'addresses', row[1] .. '\0' .. id)
  if row[2] then call('ZREM', area .. 'expiry', id) end
  call('UNLINK', area .. 'item:' .. id)
end

local function createItem(area, address, longAddress, scopes)
  local id = exact(call('INCR', area .. 'counter'))
  call('HSET', area .. 'item:' .. id, 'address', address, 'scopes', scopes, 'createdAt', now)
  if longAddress ~= '' then call('HSET', area .. 'item:' .. id, 'longAddress', longAddress) end
  call('ZADD', area .. 'addresses', '0', address .. '\0' .. id)
  forEachScope(scopes, id, function(member) call('ZADD', area .. 'scopes', '0', member) end)
  return id
end

local function startLife(area, id, ttlMs)
  local expiresAt = exact(now + ttlMs)
  call('ZADD', area .. 'expiry', expiresAt, id)
  call('HSET', area .. 'item:' .. id, 'expiresAt', expiresAt, 'ttlMs', ttlMs)
end

-- An item's JSON is never empty, so that stands for its removal.
function operations.write(area, at)
  local address, longAddress, scopes, json, vectors, ttlMs = unpack(ARGV, at, at + 5)
  local id = idAt(area, address)
  local expiresAt = id and fieldsOf(area, id)[2]
  if id and (json == '' or not isLive(expiresAt)) then
    removeItem(area, id)
    id = nil
  end
  if json == '' then return 0 end
  id = id or createItem(area, address, longAddress, scopes)
  call('HSET', area .. 'item:' .. id, 'json', json, 'vectors', vectors, 'updatedAt', now)
  if ttlMs ~= '' then
    startLife(area, id, ttlMs)
  elseif expiresAt then
    call('ZREM', area .. 'expiry', id)
    call('HDEL', area .. 'item:' .. id, 'expiresAt', 'ttlMs')
  end
  return 0
end

function operations.refresh(area, at)
  local id = idAt(area, ARGV[at])
  local row = id and fieldsOf(area, id, 'ttlMs')
  if row and row[3] and isLive(row[2]) then startLife(area, id, row[3]) end
  return 0
end

function operations.sweep(area, at)
  local ids = call('ZRANGE', area .. 'expiry', '-inf', now, 'BYSCORE', 'LIMIT', 0, ARGV[at])
  for _, id in ipairs(ids) do removeItem(area, id) end
  return #ids
end
`;

export const ITEM_DIALECT: Dialect = {
  errors: StoreError,
  binary: true,
  program: defineProgram({
    kind: "items",
    sets: ["addresses", "scopes", "expiry"],
    shared: SHARED,
    reads: READS,
    writes: WRITES,
  }),
};
