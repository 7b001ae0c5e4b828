-- What rendered pages want of other nodes, on the first server. All of it is short-lived.
--
--   awaited   sorted set of the queued URLs that pages wait for, by when that was last said
--   wants     hash: id -> a wanted response, who asks, and the nodes that do not have it
--   reply:ID  the response, until it is collected

local AWAITED_SECONDS, REPLY_SECONDS = 5, 30

local function load_want(id)
  local stored = call('HGET', 'wants', id)
  return stored and cmsgpack.unpack(stored)
end

function operations.unwant(id)
  call('HDEL', 'wants', id)
  call('DEL', 'reply:' .. id)
end

-- Posts a want, or looks at it again. Gives its reply if there is one, and otherwise the nodes
-- that may yet have it: those that are running, and those that are not.
function operations.want(holder, id, wanted)
  fenced(holder)
  local reply = call('GET', 'reply:' .. id)
  if reply then
    operations.unwant(id)
    return {reply, {}, {}}
  end
  local want = load_want(id)
  if not want then
    want = {node = holder.node, epoch = holder.epoch, wanted = wanted, lacking = {[holder.node] = true}}
    call('HSET', 'wants', id, cmsgpack.pack(want))
  end
  local leases, running, absent = all_leases(), {}, {}
  for node in pairs(leases) do
    if not want.lacking[node] then running[#running + 1] = node end
  end
  for _, node in ipairs(call('HKEYS', 'fetched')) do
    if not (want.lacking[node] or leases[node]) then absent[#absent + 1] = node end
  end
  return {false, running, absent}
end

-- With false for `reply`, the node does not have it.
function operations.answer(node, id, reply)
  local want = load_want(id)
  if want and reply then
    call('SET', 'reply:' .. id, reply, 'EX', REPLY_SECONDS)
  elseif want then
    want.lacking[node] = true
    call('HSET', 'wants', id, cmsgpack.pack(want))
  end
end

-- Posts the URLs that a node's pages wait for. Gives the time, the URLs that were posted since
-- `since`, and the wants that this node has yet to answer.
function operations.wishes(node, awaited, since)
  if #awaited > 0 then
    local scored = {}
    for _, uri in ipairs(awaited) do append(scored, MICROSECONDS, uri) end
    call_with('ZADD', 'awaited', scored)
    call('ZREMRANGEBYSCORE', 'awaited', 0, MICROSECONDS - AWAITED_SECONDS * 1e6)
    call('EXPIRE', 'awaited', AWAITED_SECONDS)
  end
  local stored, wants = call('HGETALL', 'wants'), {}
  local leases = #stored > 0 and all_leases()
  for index = 1, #stored, 2 do
    local id, want = stored[index], cmsgpack.unpack(stored[index + 1])
    if not leases[want.node] or leases[want.node].epoch ~= want.epoch then
      operations.unwant(id)
    elseif not want.lacking[node] and call('EXISTS', 'reply:' .. id) == 0 then
      wants[#wants + 1] = {id, want.wanted}
    end
  end
  return {MICROSECONDS, call('ZRANGEBYSCORE', 'awaited', since + 1, NEVER), wants}
end
