-- Gives what the server holds, after stamping it if it holds nothing and `identity` is given.
local function introduce(format, identity, place)
  if identity and redis.call('EXISTS', ROOT) == 0 then
    redis.call('HSET', ROOT, 'format', format, 'identity', identity, 'place', place)
  end
  return redis.call('HMGET', ROOT, 'format', 'identity', 'place', 'founded')
end

function operations.founded()
  redis.call('HSET', ROOT, 'founded', 1)
end

function operations.root()
  return redis.call('HGETALL', ROOT)
end

-- Sets the root key's `changes`, unless its format or revision has changed since they were made.
-- Returns whether that is done, and the running nodes that prevent it.
function operations.migrate(node, format, revision, changes)
  if not next(changes) then return {true, {}} end
  if redis.call('HGET', ROOT, 'format') ~= format or number('revision') ~= revision then
    return {false, {}}
  end
  local leases, running = all_leases(), {}
  for other, lease in pairs(leases) do
    if other ~= node and lease.expires >= NOW then running[#running + 1] = other end
  end
  if #running > 0 then return {false, running} end
  -- A full Redis refuses a script only at its first write, and only if that can add data.
  for field, value in pairs(changes) do redis.call('HSET', ROOT, field, value) end
  -- A node that was only cut off must now rejoin, and then it sees the new format.
  for other in pairs(leases) do end_lease(other) end
  return {true, {}}
end

local operation = introduce
if ARGV[2] ~= 'introduce' then
  if redis.call('HGET', ROOT, 'identity') ~= ARGV[1] then refuse('STRANGER') end
  operation = operations[ARGV[2]]
end
return cmsgpack.pack(operation(unpack(cmsgpack.unpack(ARGV[3]))) or false)
