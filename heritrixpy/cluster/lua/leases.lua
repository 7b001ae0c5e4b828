-- A node has one lease on each server, which covers all the hosts that it holds there.
--
-- A lease ends when its node gives it up, or another finds that it has run out. Its hosts are
-- freed in the same step, and whatever comes later under its epoch is refused.

local function all_leases()
  local leases, stored = {}, call('HGETALL', 'leases')
  for index = 1, #stored, 2 do leases[stored[index]] = cmsgpack.unpack(stored[index + 1]) end
  return leases
end

local function save_lease(node, lease)
  call('HSET', 'leases', node, cmsgpack.pack(lease))
end

local function fenced(holder)
  local stored = call('HGET', 'leases', holder.node)
  local lease = stored and cmsgpack.unpack(stored)
  if not lease or lease.epoch ~= holder.epoch then refuse('FENCED') end
  return lease
end

local function free(node, names, abandoned)
  for _, name in ipairs(names) do
    if call('SREM', 'held:' .. node, name) == 1 then
      change_host(name, function(host)
        host.is_held, host.abandoned = false, host.abandoned or abandoned
      end)
    end
  end
end

local function end_lease(node)
  free(node, call('SMEMBERS', 'held:' .. node), true)
  call('HDEL', 'leases', node)
end

local function renew(holder, lease)
  lease.expires, lease.seconds = NOW + holder.seconds, holder.seconds
  lease.capacity, lease.is_busy, lease.revision = holder.capacity, holder.is_busy, holder.revision
  save_lease(holder.node, lease)

  -- If nobody at all was heard, the fault was likely here, and all get time to come back.
  local silence, leases = NOW - number('heard'), all_leases()
  for node, other in pairs(leases) do
    if silence > other.seconds / 2 then
      other.expires = NOW + other.seconds
      save_lease(node, other)
    elseif other.expires < NOW then
      end_lease(node)
      leases[node] = nil
    end
  end
  redis.call('HSET', ROOT, 'heard', NOW)

  if holder.capacity > 0 then
    local step = NOW - number('crawled')
    local seconds = number('seconds') + (step > 0 and step < holder.seconds / 2 and step or 0)
    redis.call('HSET', ROOT, 'crawled', NOW, 'seconds', seconds)
  end
  return leases
end

-- The hosts that are held or due are dealt out evenly, as far as each node has room. The odd
-- ones go to those that hold most, so that few move, and among equals to `favourite`.
local function shares(leases, due_by, favourite)
  local nodes, left = {}, call('ZCOUNT', 'waiting', -NEVER, due_by)
  for node, lease in pairs(leases) do
    local held = call('SCARD', 'held:' .. node)
    nodes[#nodes + 1], left = {node = node, held = held, room = lease.capacity}, left + held
  end
  table.sort(nodes, function(a, b)
    if a.room ~= b.room then return a.room < b.room end
    if a.held ~= b.held then return a.held < b.held end
    if a.node == favourite or b.node == favourite then return a.node ~= favourite end
    return a.node < b.node
  end)
  local by_node = {}
  for index, it in ipairs(nodes) do
    it.share = math.min(it.room, math.floor(left / (#nodes - index + 1)))
    -- A small difference is not worth a hand-over.
    it.is_short = it.held < it.share * 0.9
    by_node[it.node], left = it, left - it.share
  end
  return by_node
end

-- The node has its job's lock, so whoever had its last lease is dead.
function operations.join(holder)
  end_lease(holder.node)
  renew(holder, {epoch = holder.epoch, applied = 0, reserved = 0})
  return NOW
end

function operations.renew(holder)
  renew(holder, fenced(holder))
  return NOW
end

function operations.leave(holder)
  fenced(holder)
  end_lease(holder.node)
  if call('HLEN', 'leases') == 0 then redis.call('HDEL', ROOT, 'crawled') end
end

function operations.claim(holder, most, due_by, favoured)
  local mine = shares(renew(holder, fenced(holder)), due_by, holder.node)[holder.node]
  local claimed, room = {}, math.max(0, math.min(most, mine.share - mine.held))
  local set = favoured and 'favoured' or 'waiting'
  for index, name in ipairs(call('ZRANGEBYSCORE', set, -NEVER, due_by, 'LIMIT', 0, room)) do
    local host = change_host(name, function(host) host.is_held = true end)
    call('SADD', 'held:' .. holder.node, name)
    local state = call('HGET', 'states', name) or ''
    claimed[index] = {name, state, host.abandoned, host.writer, host.offset, host.wake}
  end
  return claimed
end

function operations.release(holder, names)
  fenced(holder)
  free(holder.node, names, false)
end

-- Without a holder, it only looks.
function operations.standing(holder, due_by)
  local first = call('ZRANGEBYSCORE', 'waiting', -NEVER, '(inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
  local standing = {
    discovered = number('discovered'), queued = number('queued'), retired = number('retired'),
    tickets = number('tickets'), next_wake = tonumber(first),
    surplus = 0, is_short = false, held_by_others = 0, others_are_busy = false,
  }
  if holder then
    local leases = renew(holder, fenced(holder))
    local nodes = shares(leases, due_by)
    local mine = nodes[holder.node]
    standing.is_short, leases[holder.node] = mine.is_short, nil
    for node, lease in pairs(leases) do
      if nodes[node].is_short then standing.surplus = math.max(0, mine.held - mine.share) end
      standing.held_by_others = standing.held_by_others + nodes[node].held
      standing.others_are_busy =
        standing.others_are_busy or lease.is_busy or lease.revision < holder.revision
    end
  end
  return standing
end
