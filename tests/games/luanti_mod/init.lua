-- On its first start this generates a world, furnishes it and notes every node. On its second, in
-- the export of that world, it compares. `.ci/luanti` fills a box in between.

local LOW, HIGH = vector.new(-112, -48, -112), vector.new(127, 47, 127)
local FILL_LOW, FILL_HIGH, FILL = vector.new(-20, -5, -7), vector.new(9, 30, 21), "default:goldblock"
local CHEST, FURNACE, ITEM = vector.new(12, 8, -30), vector.new(-33, 9, 40), vector.new(30.25, 12, -30.5)
local path = minetest.get_worldpath()

-- Nothing may grow, flow or fall while the world is looked at.
minetest.register_on_mods_loaded(function()
    for _, list in ipairs({minetest.registered_abms, minetest.registered_lbms}) do
        for _, rule in ipairs(list) do rule.action = function() end end
    end
end)

-- A line for each row along x, with a hash of its nodes, as they are or as the fill must leave them.
local function survey(as_filled)
    local manip = minetest.get_voxel_manip(LOW, HIGH)
    local low, high = manip:get_emerged_area()
    local area, lines = VoxelArea:new({MinEdge = low, MaxEdge = high}), {}
    local ids, light, param2 = manip:get_data(), manip:get_light_data(), manip:get_param2_data()
    for z = LOW.z, HIGH.z do
        for y = LOW.y, HIGH.y do
            local row = {}
            local crosses = as_filled and y >= FILL_LOW.y and y <= FILL_HIGH.y and z >= FILL_LOW.z and z <= FILL_HIGH.z
            for x = LOW.x, HIGH.x do
                local index = area:index(x, y, z)
                local name = minetest.get_name_from_content_id(ids[index])
                assert(name ~= "ignore", "a block is missing")
                if crosses and x >= FILL_LOW.x and x <= FILL_HIGH.x then name, param2[index] = FILL, 0 end
                -- The engine may mend the light near the fill.
                local is_near = math.abs(x) < 64 and math.abs(z) < 64
                row[#row + 1] = name .. " " .. param2[index] .. " " .. (is_near and "" or light[index])
            end
            lines[#lines + 1] = y .. "," .. z .. " " .. minetest.sha1(table.concat(row, ","))
        end
    end
    return table.concat(lines, "\n")
end

local function furnish()
    minetest.set_node(CHEST, {name = "default:chest", param2 = 3})
    local meta = minetest.get_meta(CHEST)
    meta:get_inventory():set_stack("main", 5, "default:diamond 7")
    meta:set_string("note", "größer\nEndInventory\n")
    meta:mark_as_private("note")
    minetest.set_node(FURNACE, {name = "default:furnace"})
    minetest.get_node_timer(FURNACE):set(5000, 12)
    assert(minetest.add_entity(ITEM, "round_trip:marker", "kept"))
    assert(minetest.safe_file_write(path .. "/survey.txt", survey(true)))
    return "generated"
end

minetest.register_entity("round_trip:marker", {
    on_activate = function(self, state) self.state = state end,
    get_staticdata = function(self) return self.state end,
})

local function compare(expected)
    assert(survey(false) == expected, "the nodes differ")
    local meta, timer = minetest.get_meta(CHEST), minetest.get_node_timer(FURNACE)
    assert(meta:get_inventory():get_stack("main", 5):to_string() == "default:diamond 7", "the chest's items differ")
    assert(meta:get_string("note") == "größer\nEndInventory\n", "the chest's note differs")
    assert(timer:get_timeout() == 5000 and timer:get_elapsed() >= 12, "the timer differs")
    -- Without a player no object wakes. This makes the server save the object's block again.
    minetest.set_node(vector.new(30, 12, -31), {name = "default:mese"})
    return "agreed"
end

local function finish(work, ...)
    local _, outcome = pcall(work, ...)
    minetest.safe_file_write(path .. "/outcome.txt", outcome .. "\n")
    minetest.request_shutdown()
end

minetest.after(0, function()
    local noted = io.open(path .. "/survey.txt")
    if noted then
        -- Loading generates nothing, so whatever the export lacks stays missing.
        minetest.load_area(LOW, HIGH)
        finish(compare, noted:read("*a"))
    else
        minetest.emerge_area(LOW, HIGH, function(_, _, left)
            if left == 0 then minetest.after(0, finish, furnish) end
        end)
    end
end)
