/** A page of the log ends with the piece that takes it past this size. */
const MAX_PAGE_BYTES = 16 * 1024 * 1024;
/** How many threads one call looks at, so that a filter which few pass does not hold up the server. */
const MAX_EXAMINED = 256;

/** Reads the log, which is a sorted set of "SEQ TOKEN\nDATA" by number, and walks the indexes. */
export const READS_LUA: string = String.raw`
function operations.read(area, at)
  local thread = loadThread(area, ARGV[at])
  if not thread then return {} end
  local from, backward, limit = ARGV[at + 1], ARGV[at + 2] == 'backward', tonumber(ARGV[at + 3])
  if from == 'snapshot' then from = thread.state.snapshot end
  local log, records, bytes, piece = area .. 'log:' .. thread.id, {}, 0, 4
  while #records < limit and bytes < ${MAX_PAGE_BYTES} do
    local count = math.min(piece, limit - #records)
    local members = backward and call('ZRANGE', log, from, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, count)
      or call('ZRANGE', log, from, '+inf', 'BYSCORE', 'LIMIT', 0, count)
    for _, member in ipairs(members) do
      records[#records + 1] = member
      bytes = bytes + #member
    end
    if #members < count then break end
    from, piece = '(' .. members[count]:match('^%d+'), math.min(piece * 2, 256)
  end
  return { describe(thread), records }
end

local function passes(state, query)
  for name, value in pairs(query.equal) do if state[name] ~= value then return false end end
  for _, label in ipairs(query.labels) do
    if not (state.labels or ''):find(label, 1, true) then return false end
  end
  return not query.updatedBefore or state.updatedAt < query.updatedBefore
end

-- Gives the threads that pass, and the last one that it looked at if the index has more.
function operations.list(area, at)
  local query = cjson.decode(ARGV[at])
  local key, name = area .. (query.due and 'due' or 'index'), query.index .. '\0'
  local low, high = name, name .. '\255'
  if query.due then high = name .. sortable(now) .. '\255' end
  -- No thread was updated before it was created, so this bounds either order.
  if query.updatedBefore and not query.due then high = name .. sortable(query.updatedBefore) end
  if query.after then
    local place = name .. sortable(query.after[1])
    if not query.backward then low = place .. sortable(query.after[2] + 1)
    elseif not query.updatedBefore or query.after[1] < query.updatedBefore then high = place .. sortable(query.after[2]) end
  end
  local matches, examined, thread = {}, 0, nil
  low, high = '[' .. low, '(' .. high
  while true do
    local members = lexRange(key, low, high, query.backward, query.count + 1)
    for _, member in ipairs(members) do
      if #matches == query.count or examined == ${MAX_EXAMINED} then return { matches, describe(thread) } end
      thread = loadThread(area, member:sub(#name + PLACE_LENGTH))
      if not thread then error('DAMAGED ' .. area .. 'thread:' .. member:sub(#name + PLACE_LENGTH), 0) end
      examined = examined + 1
      if passes(thread.state, query) then matches[#matches + 1] = describe(thread) end
    end
    if #members <= query.count then return { matches, {} } end
    if query.backward then high = '(' .. members[#members] else low = '(' .. members[#members] end
  end
end
`;
