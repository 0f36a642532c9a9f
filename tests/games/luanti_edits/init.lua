-- Looks at what the edits of `.ci/luanti` have made of a world. The file step.txt names the step to
-- take, and outcome.txt gets that name back if all is well.

local path = minetest.get_worldpath()
local step = io.open(path .. "/step.txt"):read("*l")
local steps = {}

minetest.register_on_mods_loaded(function()
    for _, list in ipairs({minetest.registered_abms, minetest.registered_lbms}) do
        for _, rule in ipairs(list) do rule.action = function() end end
    end
end)
minetest.register_entity("edits:marker", {})

-- A step is a coroutine, so that it can wait for the engine.
local running

local function go_on()
    local is_well, failure = coroutine.resume(running)
    if coroutine.status(running) == "dead" then
        minetest.safe_file_write(path .. "/outcome.txt", (is_well and step or failure) .. "\n")
        minetest.request_shutdown()
    end
end

local function wait()
    minetest.after(0.1, go_on)
    coroutine.yield()
end

local function generate(low, high)
    minetest.emerge_area(low, high, function(_, _, left)
        if left == 0 then minetest.after(0, go_on) end
    end)
    coroutine.yield()
end

local function count(low, high, name)
    minetest.load_area(low, high)
    return #minetest.find_nodes_in_area(low, high, name)
end

local function assert_stone(low, high)
    local size = high - low + vector.new(1, 1, 1)
    assert(count(low, high, "default:stone") == size.x * size.y * size.z, "the stone has changed")
end

-- The gallery has a row for each of these nodes, with each of its param2.
local SHOWN = {
    {"stairs:stair_wood", 24}, {"stairs:stair_inner_wood", 24}, {"stairs:stair_outer_wood", 24},
    {"stairs:slab_wood", 24}, {"doors:trapdoor_open", 24}, {"default:chest", 24}, {"xpanes:pane_flat", 4},
    {"doors:gate_wood_closed", 4}, {"beds:bed_bottom", 4}, {"default:ladder_wood", 6}, {"default:torch_wall", 6},
    {"doors:door_wood_a", 4, "0"}, {"doors:door_wood_b", 4, "2"}, {"doors:door_wood_c", 4, "1"}, {"doors:door_wood_d", 4, "3"},
}
-- These are known only from the list that the server writes.
local function show(name, values, node)
    node.drawtype, node.paramtype = "nodebox", "light"
    minetest.register_node(name, node)
    SHOWN[#SHOWN + 1] = {name, values}
end
show("edits:corner", 24, {paramtype2 = "colorfacedir", node_box = {type = "fixed", fixed = {0.1, 0.1, 0.1, 0.5, 0.3, 0.5}}})
if minetest.features.wallmounted_rotate then
    show("edits:shelf", 4, {paramtype2 = "4dir", node_box = {type = "fixed", fixed = {0.1, 0.1, -0.3, 0.5, 0.3, 0.3}}})
    show("edits:strip", 8, {paramtype2 = "wallmounted", wallmounted_rotate_vertical = true, node_box = {
        type = "wallmounted",
        wall_top = {-0.5, 0.4, -0.1, 0.5, 0.5, 0.1},
        wall_bottom = {-0.5, -0.5, -0.1, 0.5, -0.4, 0.1},
        wall_side = {-0.5, -0.1, -0.5, -0.4, 0.1, 0.5},
    }})
end

local GALLERY_LOW, GALLERY_HIGH = vector.new(-30, 130, -30), vector.new(45, 160, 45)
local MARKER = vector.new(-28.25, 130.25, -26.75)
-- What each copy does to a direction, and how far above the gallery it lies. All three keep its middle.
local COPIES = {
    {10, function(v) return vector.new(v.z, v.y, -v.x) end},
    {15, function(v) return vector.new(-v.x, v.y, v.z) end},
    {20, function(v) return vector.new(v.x, v.y, -v.z) end},
}
local MIDDLE = vector.new(7.5, 0, 7.5)

local function each_shown(visit)
    for row, shown in ipairs(SHOWN) do
        for param2 = 0, shown[2] - 1 do
            visit(GALLERY_LOW + vector.new(1 + 3 * param2, 1, 1 + 3 * row), shown[1], param2, shown[3])
        end
    end
end

function steps.generate()
    generate(vector.new(-32, -112, -32), vector.new(127, 47, 47))
    generate(GALLERY_LOW, GALLERY_HIGH)
    each_shown(function(at, name, param2, state)
        minetest.set_node(at, {name = name, param2 = param2})
        if state then minetest.get_meta(at):set_string("state", state) end
    end)
    minetest.add_entity(MARKER, "edits:marker"):set_yaw(0.5)
end

-- How far a ray goes until it meets the shape that the engine gives a node.
local function reach(from, to)
    local hit = minetest.raycast(from, to, false, false):next()
    return hit and vector.distance(from, hit.intersection_point) or -1
end

local function assert_same_shape(at, place, label)
    for _, axes in ipairs({{"x", "y", "z"}, {"y", "z", "x"}, {"z", "x", "y"}}) do
        for _, one in ipairs({-0.47, -0.2, 0.01, 0.2, 0.47}) do
            for _, other in ipairs({-0.47, -0.2, 0.01, 0.2, 0.47}) do
                local aside, along = vector.zero(), vector.zero()
                along[axes[1]], aside[axes[2]], aside[axes[3]] = 0.9, one, other
                for _, ray in ipairs({along, -along}) do
                    local from, to = at + aside + ray, at + aside - ray
                    assert(math.abs(reach(from, to) - reach(place(from), place(to))) < 0.01, label .. " has another shape")
                end
            end
        end
    end
end

function steps.turned()
    minetest.load_area(GALLERY_LOW, GALLERY_HIGH)
    local guids = {}
    for number, copy in ipairs(COPIES) do
        local turn = copy[2]
        local function place(at) return turn(at - MIDDLE) + MIDDLE + vector.new(0, copy[1], 0) end
        each_shown(function(at, name, param2, state)
            local label = ("%s with param2 %d in copy %d"):format(name, param2, number)
            assert_same_shape(at, place, label)
            if name == "default:chest" then
                local back = minetest.facedir_to_dir(minetest.get_node(place(at)).param2)
                assert(back == turn(minetest.facedir_to_dir(param2)), label .. " faces another way")
            end
            -- A door must also swing as its original does.
            for _ = 1, state and 2 or 0 do
                assert(doors.door_toggle(at) and doors.door_toggle(place(at)), label .. " is stuck")
                assert_same_shape(at, place, label .. ", swung,")
            end
        end)
        minetest.forceload_block(vector.round(place(MARKER)), true)
        local found = {}
        for _ = 1, 300 do
            found = minetest.get_objects_inside_radius(place(MARKER), 0.01)
            if #found > 0 then break end
            wait()
        end
        assert(#found == 1, "the object is not in copy " .. number)
        local heading = minetest.yaw_to_dir(found[1]:get_yaw())
        assert(vector.distance(heading, turn(minetest.yaw_to_dir(0.5))) < 0.001, "the object looks another way")
        if found[1].get_guid then
            assert(not guids[found[1]:get_guid()], "two copies have one GUID")
            guids[found[1]:get_guid()] = true
        end
    end
end

function steps.early()
    generate(vector.new(-32, -112, -32), vector.new(47, -33, 127))
    assert_stone(vector.new(-16, -96, 48), vector.new(31, -49, 95))
    local lone = vector.new(100, -60, 100)
    generate(lone, lone)
    assert(minetest.get_node(lone).name == "default:mese", "the lone node is gone")
    assert(count(vector.new(96, -64, 96), vector.new(111, -49, 111), "default:stone") > 2000, "its block is hollow")
end

function steps.pruned()
    assert(count(vector.new(48, -96, 0), vector.new(63, -81, 15), "ignore") == 4096, "nothing was pruned")
    generate(vector.new(-32, -112, -32), vector.new(127, 47, 47))
    assert_stone(vector.new(-16, -96, -16), vector.new(31, -49, 31))
    assert(count(vector.new(48, -96, 0), vector.new(63, -81, 15), "ignore") == 0, "nothing was generated")
end

function steps.alone()
    local low, high = vector.new(-32, -112, -32), vector.new(47, -33, 47)
    generate(low, high)
    assert_stone(vector.new(-16, -96, -16), vector.new(31, -49, 31))
    assert(count(low, high, "air") == 80 ^ 3 - 48 ^ 3, "there is terrain around it")
end

-- Keeps the server saving until it is told to stop.
function steps.busy()
    generate(vector.zero(), vector.zero())
    minetest.safe_file_write(path .. "/ready.txt", "")
    while not io.open(path .. "/stop.txt") do
        minetest.set_node(vector.zero(), {name = "default:tree", param2 = math.random(0, 23)})
        wait()
    end
end

running = coroutine.create(steps[step])
minetest.after(0, go_on)
