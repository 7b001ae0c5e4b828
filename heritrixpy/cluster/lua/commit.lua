-- A node's commit, or the part of it that concerns this server. See plan.py for its shape.
--
--   seen          hash: seen-key -> QUEUED or DONE
--   guesses       set of the keys of queued guesses that no real link has confirmed
--   forgotten:N   hash: seen-key -> URL, for the guesses given up in minute N; it soon expires
--   outcomes      hash: seen-key -> outcome, for seeds, gaps and former gaps
--   embeds        hash: seen-key -> rejection, for gaps and excluded embeds alone
--   notes:KIND    hash
--   tallies:KIND  hash; `kinds` has the kinds
--   prefixes      list of what seeds' redirects have added to the scope

local QUEUED, DONE = 'q', 'd'
local HOST, ITS_RANK, KEY, ENTRY, IS_GUESS, IS_PROBLEM = 1, 2, 3, 4, 5, 6
local TICKETS_BEGIN = 1.7e15
local MINUTE = math.floor(NOW / 60)

local function keys_of(uris)
  local keys = {}
  for index, uri in ipairs(uris) do keys[index] = uri[KEY] end
  return keys
end

local function mark(keys, value)
  local fields = {}
  for _, key in ipairs(keys) do append(fields, key, value) end
  return (call_with('HSET', 'seen', fields))
end

-- Adds to `joining` those that are unseen, or if `forced`, also those that are done.
local function admit(uris, forced, joining)
  local admitted, keys, guesses, outdated = {}, {}, {}, {}
  for index, state in ipairs(values_of('seen', keys_of(uris))) do
    local uri = uris[index]
    if (not state or forced and state == DONE) and not admitted[uri[KEY]] then
      admitted[uri[KEY]], keys[#keys + 1], joining[#joining + 1] = true, uri[KEY], uri
      if uri[IS_GUESS] and not state then guesses[#guesses + 1] = uri[KEY] end
      -- A gap stays listed until its new outcome replaces it.
      if forced and not uri[IS_PROBLEM] then outdated[#outdated + 1] = uri[KEY] end
    end
  end
  count('discovered', mark(keys, QUEUED))
  call_with('SADD', 'guesses', guesses)
  call_with('HDEL', 'outcomes', outdated)
end

local function abandon(uris, joining)
  for _, uri in ipairs(uris) do
    if call('SREM', 'guesses', uri[KEY]) == 1 then
      count('discovered', -call('HDEL', 'seen', uri[KEY]))
      call('HSET', 'forgotten:' .. MINUTE, uri[KEY], cmsgpack.pack(uri))
      call('EXPIRE', 'forgotten:' .. MINUTE, 120)
    else
      joining[#joining + 1] = uri
    end
  end
end

-- A node leaves out the links that it has found seen. One may have been a guess, given up since.
local function revive(confirmed, joining)
  for minute = MINUTE - 1, MINUTE do
    if call('EXISTS', 'forgotten:' .. minute) == 1 then
      for _, stored in ipairs(values_of('forgotten:' .. minute, confirmed)) do
        if stored then admit({cmsgpack.unpack(stored)}, false, joining) end
      end
    end
  end
end

local function move(leaving, joining, updates, writer, now)
  local growth, entries, total = {}, {}, 0
  for _, it in ipairs(leaving) do
    local gone = call('ZREMRANGEBYSCORE', 'queue:' .. it[1], it[2], it[2])
    growth[it[1]] = (growth[it[1]] or 0) - gone
  end
  if #joining > 0 then
    -- Tickets follow the clock, so a server that has lost writes gives none out twice.
    local serial = math.max(number('tickets'), MICROSECONDS - TICKETS_BEGIN)
    for index, uri in ipairs(joining) do
      entries[uri[HOST]] = entries[uri[HOST]] or {}
      append(entries[uri[HOST]], uri[ITS_RANK] * RANK + serial + index, uri[ENTRY])
    end
    redis.call('HSET', ROOT, 'tickets', serial + #joining)
  end
  for name, its in pairs(entries) do
    growth[name] = (growth[name] or 0) + call_with('ZADD', 'queue:' .. name, its)
  end

  local updated, states = {}, {}
  for _, it in ipairs(updates) do
    updated[it[1]], growth[it[1]] = it, growth[it[1]] or 0
    append(states, it[1], it[2])
  end
  call_with('HSET', 'states', states)
  for name, change in pairs(growth) do
    total = total + change
    change_host(name, function(host)
      host.length = host.length + change
      if updated[name] then
        host.wake, host.abandoned = updated[name][3], false
        host.is_favoured = updated[name][4] or false
        host.writer, host.offset = writer.epoch, writer.offset
      end
    end, now)
  end
  count('queued', total)
end

local function annotate(part)
  call_with('HSET', 'outcomes', part.outcomes)
  call_with('HDEL', 'embeds', part.rejudged or {})
  for _, it in ipairs(part.embeds) do call('HSETNX', 'embeds', it[1], it[2]) end
  for _, it in ipairs(part.notes) do
    if it[3] == '' then
      call('HDEL', 'notes:' .. it[1], it[2])
    else
      call('HSET', 'notes:' .. it[1], it[2], it[3])
    end
  end
  for _, it in ipairs(part.tallies) do
    local stored = call('HGET', 'tallies:' .. it[1], it[2])
    local old = stored and cmsgpack.unpack(stored) or {0, 0, ''}
    local is_newer = old[1] == 0 or old[3] == '' or it[3] <= 0 and it[5] ~= ''
    local example = is_newer and it[5] or old[3]
    call('HSET', 'tallies:' .. it[1], it[2], cmsgpack.pack({old[1] + it[3], old[2] + it[4], example}))
    if not stored then call('SADD', 'kinds', it[1]) end
  end
end

-- Gives false if it has to wait for a checkpoint. A part that `is_last` is applied only once.
function operations.commit(writer, sequence, is_last, part)
  local lease = fenced(writer)
  if sequence <= lease.applied then return true end
  if call('EXISTS', 'still') == 1 then return false end
  if is_last then
    lease.applied = sequence
    save_lease(writer.node, lease)
  end
  for _, prefix in ipairs(part.prefixes) do
    if call('HSETNX', 'notes:prefix', prefix[1], prefix[2]) == 1 then
      call('RPUSH', 'prefixes', prefix[1])
    end
  end

  local joining = {}
  count('discovered', mark(part.done, DONE))
  admit(part.discovered, false, joining)
  admit(part.forced, true, joining)
  if call('EXISTS', 'guesses') == 1 then
    call_with('SREM', 'guesses', part.confirmed)
    call_with('SREM', 'guesses', part.done)
  end
  revive(part.confirmed, joining)
  abandon(part.abandoned, joining)
  for _, uri in ipairs(part.retried) do joining[#joining + 1] = uri end
  move(part.leaving, joining, part.hosts, writer, part.now)
  for _, name in ipairs(part.added or {}) do
    change_host(name, function(host) host.wake, host.is_favoured = -part.now, true end)
  end
  annotate(part)
  if part.documents > 0 then call('HINCRBY', 'fetched', writer.node, part.documents) end
  return true
end

function operations.kinds()
  return call('SMEMBERS', 'kinds')
end

-- Commits wait meanwhile, so that the servers' snapshots fit together.
function operations.keep_still(milliseconds)
  if milliseconds > 0 then call('SET', 'still', 1, 'PX', milliseconds) else call('DEL', 'still') end
end
