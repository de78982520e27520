package ranking

import "strings"

// chineseGlossary maps Chinese programming terms to the words that identifiers use for them.
const chineseGlossary = `文件:file 目录:directory,dir 路径:path 读取:read,reader 写入:write,writer 打开:open 关闭:close 创建:create,new 删除:delete,remove
更新:update 查找:find,lookup 找到:find 搜索:search 查询:query 插入:insert 添加:add 保存:save 加载:load 解析:parse,parser 格式:format 编码:encode,encoding
解码:decode 序列化:serialize,marshal 压缩:compress 解压:decompress,extract 加密:encrypt 解密:decrypt 签名:signature,sign 证书:certificate 密钥:key
密码:password 哈希:hash 令牌:token 登录:login 注册:register 认证:auth,authenticate 授权:authorize 权限:permission 用户:user 账户:account 角色:role
会话:session 请求:request 响应:response 连接:connection,connect 断开:disconnect 超时:timeout 重试:retry 重定向:redirect 代理:proxy 路由:route,router
服务器:server 服务端:server 客户端:client 地址:address 端口:port 域名:domain,host 协议:protocol 握手:handshake 网络:network 套接字:socket 监听:listen
发送:send 接收:receive 上传:upload 下载:download 消息:message 事件:event 通知:notification,notify 订阅:subscribe 发布:publish 队列:queue 缓存:cache
缓冲:buffer 内存:memory 泄漏:leak 分配:allocate,alloc 释放:free,release 回收:collect,gc 指针:pointer 溢出:overflow 线程:thread 进程:process 协程:goroutine,coroutine
并发:concurrent 异步:async 同步:sync 死锁:deadlock,lock 加锁:lock 互斥:mutex 竞争:race 信号:signal 调度:schedule 任务:task,job 定时:timer 取消:cancel
等待:wait 阻塞:block 启动:start 停止:stop 退出:exit 初始化:init,initialize 配置:config 设置:setting 选项:option 参数:argument,parameter 环境:environment,env
变量:variable 默认:default 命令:command 日志:log 错误:error 异常:exception 崩溃:crash,panic 警告:warning 校验:validate,checksum 验证:validate,verify 检查:check
数据库:database,db 事务:transaction 提交:commit,submit 回滚:rollback 迁移:migration 索引:index 字段:field 记录:record 存储:storage,store 备份:backup 快照:snapshot
复制:copy,replicate 集群:cluster 节点:node 过期:expire 限流:rate,limit 限制:limit 排序:sort 过滤:filter 合并:merge 分割:split 拆分:split 转换:convert 比较:compare
匹配:match 替换:replace 正则:regexp,regex 遍历:walk,iterate 递归:recursive 字符串:string 字符:character,char 字节:byte 数组:array 列表:list 字典:dict,map
长度:length 大小:size 偏移:offset 范围:range 边界:bound 结尾:end 末尾:end 结束:end 开头:start 头部:header 中央:central 中心:central 时间:time 日期:date
时区:timezone 随机:random 版本:version 依赖:dependency 模块:module 插件:plugin 导入:import 导出:export 编译:compile 构建:build 模板:template 渲染:render
组件:component 页面:page 分页:pagination,page 窗口:window 按钮:button 表单:form 样式:style 颜色:color 字体:font 图片:image 光标:cursor 滚动:scroll 点击:click
键盘:keyboard 鼠标:mouse 输入:input 输出:output 状态:state,status 上下文:context 回调:callback 中间件:middleware 容器:container 挂载:mount 邮件:mail,email
订单:order 支付:payment,pay 退款:refund 价格:price 金额:amount 折扣:discount 库存:inventory,stock 发票:invoice 统计:statistics,stats 指标:metric
测试:test 文档:documentation,doc 示例:example 注释:comment 类型:type 接口:interface,api 负载:load 均衡:balance 心跳:heartbeat 刷新:refresh,flush 重置:reset`

// translateChinese returns the English words for the glossary terms in text, so that a
// Chinese prompt also matches code that has only English identifiers and comments.
func translateChinese(text string) string {
	var words []string
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		for entry := range strings.FieldsSeq(chineseGlossary) {
			if chinese, english, _ := strings.Cut(entry, ":"); strings.Contains(text, chinese) {
				words = append(words, english)
			}
		}
	}
	return strings.Join(words, " ")
}
