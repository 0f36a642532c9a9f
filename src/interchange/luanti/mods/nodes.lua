-- Writes chunkvault_nodes.txt into the world's folder at each start of the server: how every node of the
-- game uses param2, which a map does not say. It changes nothing in the world, and can then be deleted.

-- The mirrorings that may leave a node's shape as it is, the likeliest first.
local SYMMETRIES = {
    {"x", function(x, y, z) return -x, y, z end},
    {"x=z", function(x, y, z) return z, y, x end},
    {"x=-z", function(x, y, z) return -z, y, -x end},
    {"z", function(x, y, z) return x, y, -z end},
    {"y", function(x, y, z) return x, -y, z end},
}
-- Nodes that have one of these from the same place in the code keep the same things in their metadata.
local CALLBACKS = {"on_timer", "on_receive_fields", "on_rightclick", "on_construct"}
local HINGES = {a = "b", b = "a", c = "d", d = "c"}

local function boxes_of(node)
    local shape = node.drawtype == "nodebox" and node.node_box or node.collision_box or node.selection_box
    local boxes = shape and shape.type == "fixed" and shape.fixed or {}
    return type(boxes[1]) == "number" and {boxes} or boxes
end

local function covers(boxes, x, y, z)
    local function is_between(value, one, other) return value > math.min(one, other) and value < math.max(one, other) end
    for _, box in ipairs(boxes) do
        if is_between(x, box[1], box[4]) and is_between(y, box[2], box[5]) and is_between(z, box[3], box[6]) then
            return true
        end
    end
    return false
end

-- Two lists of boxes may be one shape, so this compares a point between each two of their faces.
local function is_symmetric(boxes, mirror)
    local faces, points = {}, {}
    for _, box in ipairs(boxes) do
        for _, face in ipairs(box) do table.insert_all(faces, {face, -face}) end
    end
    table.sort(faces)
    for index = 2, #faces do
        if faces[index] - faces[index - 1] > 0.001 then table.insert(points, (faces[index] + faces[index - 1]) / 2) end
    end
    for _, x in ipairs(points) do
        for _, y in ipairs(points) do
            for _, z in ipairs(points) do
                if covers(boxes, x, y, z) ~= covers(boxes, mirror(x, y, z)) then return false end
            end
        end
    end
    return true
end

local function twin_of(name)
    local twin = name:gsub("%f[%a]%a+%f[%A]", {left = "right", right = "left"})
    return twin ~= name and minetest.registered_nodes[twin] and twin
end

local function mirroring(name, node)
    local door = node.door and name:gsub("%f[%a]%a$", HINGES)
    if door and door ~= name and minetest.registered_nodes[door] then return "mirror=door twin=" .. door end
    if twin_of(name) then return "mirror=x twin=" .. twin_of(name) end
    -- A gate has no twin. This way its hinge is on the right post, and it only swings to the other side.
    if node._gate then return "mirror=z" end
    for _, symmetry in ipairs(SYMMETRIES) do
        if is_symmetric(boxes_of(node), symmetry[2]) then return "mirror=" .. symmetry[1] end
    end
end

local function sorted_keys(map)
    local keys = {}
    for key in pairs(map) do keys[#keys + 1] = key end
    table.sort(keys)
    return keys
end

local function list()
    -- A kind of metadata goes by the name of the first node that has it.
    local kinds, facts = {}, {}
    local function metadata(name, node)
        for _, callback in ipairs(CALLBACKS) do
            if type(node[callback]) == "function" then
                local code = debug.getinfo(node[callback], "S")
                local place = code.source .. ":" .. code.linedefined
                kinds[place] = kinds[place] or name
                return "metadata=" .. kinds[place]
            end
        end
    end
    for _, name in ipairs(sorted_keys(minetest.registered_nodes)) do
        local node = minetest.registered_nodes[name]
        local words = {node.paramtype2 or "none"}
        if words[1]:find("dir$") or words[1]:find("degrotate$") then words[2] = mirroring(name, node) end
        if node.wallmounted_rotate_vertical then words[#words + 1] = "vertical=turns" end
        words[#words + 1] = metadata(name, node)
        facts[name] = table.concat(words, " ")
    end
    -- A map keeps an old name until the server saves that block again.
    for alias, name in pairs(minetest.registered_aliases) do
        if minetest.registered_nodes[name] and alias:find("^%S+$") then facts[alias] = facts[alias] or facts[name] end
    end
    local lines = {}
    for _, name in ipairs(sorted_keys(facts)) do lines[#lines + 1] = name .. " " .. facts[name] .. "\n" end
    return table.concat(lines)
end

minetest.after(0, function()
    assert(minetest.safe_file_write(minetest.get_worldpath() .. "/chunkvault_nodes.txt", list()))
end)
