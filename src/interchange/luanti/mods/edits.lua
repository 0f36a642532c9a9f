-- chunkvault has put this mod here, because some of the world's edits lie in land that is not
-- generated yet. It has that land generated, and puts the edits back where caves and ores have cut
-- into them. Once chunkvault_edits.txt is gone from the world's folder, it does nothing and can be deleted.

local LIST = minetest.get_worldpath() .. "/chunkvault_edits.txt"
local file = io.open(LIST)
if not file then return end

local blocks, map_chunks = {}, {}
for line in file:lines() do
    local numbers = {}
    for number in line:gmatch("%-?%d+") do numbers[#numbers + 1] = number * 16 end
    if #numbers == 3 then
        blocks[#blocks + 1] = vector.new(unpack(numbers))
    elseif #numbers == 6 then
        map_chunks[#map_chunks + 1] = {vector.new(unpack(numbers, 1, 3)), vector.new(unpack(numbers, 4, 6))}
    end
end
file:close()

-- Each block's nodes as they were before any generation, packed, by the hash of its lowest corner.
local kept = {}
local waiting = #map_chunks

local function read(corner)
    local manip = minetest.get_voxel_manip(corner, vector.add(corner, 15))
    return manip, manip:get_data(), manip:get_param2_data()
end

local function keep(corner)
    local _, ids, param2 = read(corner)
    for index, id in ipairs(ids) do ids[index] = id * 256 + param2[index] end
    kept[minetest.hash_node_position(corner)] = minetest.compress(table.concat(ids, " "), "deflate")
end

local function put_back(corner)
    local packed = kept[minetest.hash_node_position(corner)]
    if not packed then return end
    local manip, ids, param2 = read(corner)
    local index = 0
    for node in minetest.decompress(packed, "deflate"):gmatch("%d+") do
        index = index + 1
        local id = math.floor(node / 256)
        if id ~= minetest.CONTENT_IGNORE then ids[index], param2[index] = id, node % 256 end
    end
    manip:set_data(ids)
    manip:set_param2_data(param2)
    manip:write_to_map(true)
end

-- Registered last, so that it also comes after the game's own generators.
minetest.register_on_mods_loaded(function()
    minetest.register_on_generated(function(low, high)
        if waiting == 0 then return end
        -- A generator reaches one block beyond its map chunk.
        for x = low.x - 16, high.x + 1, 16 do
            for y = low.y - 16, high.y + 1, 16 do
                for z = low.z - 16, high.z + 1, 16 do put_back(vector.new(x, y, z)) end
            end
        end
    end)
end)

-- Nothing is generated before the server's first step has ended.
minetest.after(0, function()
    for _, corner in ipairs(blocks) do keep(corner) end
    local is_broken_off = false
    minetest.register_on_shutdown(function()
        if waiting == 0 and not is_broken_off then os.remove(LIST) end
    end)
    for _, corners in ipairs(map_chunks) do
        minetest.emerge_area(corners[1], corners[2], function(_, action, left)
            is_broken_off = is_broken_off or action == minetest.EMERGE_ERRORED
            if left == 0 then waiting = waiting - 1 end
        end)
    end
end)
